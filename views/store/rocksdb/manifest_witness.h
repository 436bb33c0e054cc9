#pragma once

#include <memory>
#include <string>

namespace rocksdb {
class FileSystem;
}

// A manifest that has lost its end names too few tables. RocksDB would delete the others, and apply the newest log over
// the hole, so this is checked before it opens anything. See witness.h. Faults throw a Failure.
namespace viewkeeper {

// The file system for the database in `path`, which notes the length and hash of its manifest after each sync.
std::shared_ptr<rocksdb::FileSystem> WitnessManifests(const std::string& path);

// Refuses a database whose manifest lacks what was noted, or that `has_commits` and names no manifest.
void RequireWholeManifest(const std::string& path, bool has_commits);

}  // namespace viewkeeper
