#include "views/store/rocksdb/manifest_witness.h"

#include <xxhash.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "views/store/damage.h"
#include "views/store/rocksdb/file_system.h"
#include "views/store/rocksdb/sector_writes.h"
#include "views/store/witness.h"

namespace viewkeeper {
namespace {

// Its note is the hash of a manifest's name, a length, and the hash of that many of its bytes.
constexpr char kWitnessName[] = "/SYNCED";

uint64_t Hash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

class Manifest final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  Manifest(WrittenFile file, std::string_view name, std::string witness_path)
      : FSWritableFileOwnerWrapper(std::move(file)), name_hash_(Hash(name)), witness_path_(std::move(witness_path)) {
    XXH3_64bits_reset(hash_.get());
  }

  using FSWritableFileOwnerWrapper::Append;  // The other is only for checksum hand-off, which is off.
  rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions& options,
                           rocksdb::IODebugContext* context) override {
    XXH3_64bits_update(hash_.get(), data.data(), data.size());
    length_ += data.size();
    return target()->Append(data, options, context);
  }

  rocksdb::IOStatus Sync(const rocksdb::IOOptions& options, rocksdb::IODebugContext* context) override {
    if (rocksdb::IOStatus synced = target()->Sync(options, context); !synced.ok()) return synced;
    const Status noted = Catch([&] {
      WitnessFile(witness_path_).Write({name_hash_, length_, XXH3_64bits_digest(hash_.get())});
    });
    return noted.ok() ? rocksdb::IOStatus::OK() : rocksdb::IOStatus::IOError(noted.error().message);
  }

 private:
  uint64_t name_hash_;
  std::string witness_path_;
  uint64_t length_ = 0;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash_{XXH3_createState(), XXH3_freeState};
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> WitnessManifests(const std::string& path) {
  return WrapWrittenFiles(RocksFileSystem(), [path](const std::string& name, WrittenFile file) -> WrittenFile {
    if (!name.starts_with(path + "/MANIFEST-")) return file;
    return std::make_unique<Manifest>(WriteSectorBySector(std::move(file)), name.substr(path.size() + 1),
                                      path + kWitnessName);
  });
}

// RocksDB itself reports a file that cannot be read.
void RequireWholeManifest(const std::string& path, bool has_commits) {
  std::error_code fault;
  if (has_commits && !std::filesystem::exists(path + "/CURRENT", fault) && !fault)
    Throw(DamageError(path, "the file CURRENT is missing"));
  const auto [name_hash, length, hash] = WitnessFile::Read(path + kWitnessName);
  std::string name;
  std::ifstream(path + "/CURRENT") >> name;
  std::ifstream manifest(path + "/" + name, std::ios::binary);
  if (Hash(name) != name_hash || !manifest) return;
  std::string bytes(length, '\0');
  if (!manifest.read(bytes.data(), std::ssize(bytes)) || Hash(bytes) != hash)
    Throw(DamageError(path, name + " differs from what had reached the disk"));
}

}  // namespace viewkeeper
