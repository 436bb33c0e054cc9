#include "views/store/rocksdb/manifest_witness.h"

#include <xxhash.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "views/store/damage.h"
#include "views/store/rocksdb/file_system.h"
#include "views/store/witness.h"

namespace viewkeeper {
namespace {

// Its note is the hash of a manifest's name, a length, and the hash of that many of its bytes.
constexpr char kWitnessName[] = "/SYNCED";
constexpr size_t kSectorBytes = 512;

uint64_t Hash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

class Manifest final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  Manifest(std::unique_ptr<rocksdb::FSWritableFile> file, std::string_view name, std::string witness_path)
      : FSWritableFileOwnerWrapper(std::move(file)), name_hash_(Hash(name)), witness_path_(std::move(witness_path)) {
    XXH3_64bits_reset(hash_.get());
  }

  using FSWritableFileOwnerWrapper::Append;  // The other is only for checksum hand-off, which is off.
  rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions& options,
                           rocksdb::IODebugContext* context) override {
    XXH3_64bits_update(hash_.get(), data.data(), data.size());
    // RocksDB accepts a last record that is cut short, but not one with a hole. So sectors reach the disk one by one.
    rocksdb::IOStatus status;
    for (std::string_view rest = data.ToStringView(); status.ok() && !rest.empty();) {
      if (may_be_current_ && std::exchange(has_unsynced_, true)) status = target()->Sync(options, context);
      const std::string_view piece = may_be_current_ ? rest.substr(0, kSectorBytes - length_ % kSectorBytes) : rest;
      if (status.ok()) status = target()->Append(piece, options, context);
      length_ += piece.size();
      rest.remove_prefix(piece.size());
    }
    return status;
  }

  rocksdb::IOStatus Sync(const rocksdb::IOOptions& options, rocksdb::IODebugContext* context) override {
    if (rocksdb::IOStatus synced = target()->Sync(options, context); !synced.ok()) return synced;
    may_be_current_ = true;
    has_unsynced_ = false;
    const Status noted = Catch([&] {
      WitnessFile(witness_path_).Write({name_hash_, length_, XXH3_64bits_digest(hash_.get())});
    });
    return noted.ok() ? rocksdb::IOStatus::OK() : rocksdb::IOStatus::IOError(noted.error().message);
  }

 private:
  uint64_t name_hash_;
  std::string witness_path_;
  uint64_t length_ = 0;
  bool may_be_current_ = false;  // CURRENT names a manifest only after its first sync.
  bool has_unsynced_ = false;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash_{XXH3_createState(), XXH3_freeState};
};

class WitnessingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit WitnessingFileSystem(const std::string& path) : FileSystemWrapper(RocksFileSystem()), path_(path) {}

  const char* Name() const override { return "WitnessingFileSystem"; }

  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* context) override {
    rocksdb::IOStatus opened = target()->NewWritableFile(name, options, file, context);
    if (opened.ok() && name.starts_with(path_ + "/MANIFEST-"))
      *file = std::make_unique<Manifest>(std::move(*file), name.substr(path_.size() + 1), path_ + kWitnessName);
    return opened;
  }

 private:
  std::string path_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> WitnessManifests(const std::string& path) {
  return std::make_shared<WitnessingFileSystem>(path);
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
