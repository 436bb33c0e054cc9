#include "views/store/rocksdb/sector_writes.h"

#include <utility>

namespace viewkeeper {
namespace {

constexpr size_t kSectorBytes = 512;

class SectorFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  using FSWritableFileOwnerWrapper::FSWritableFileOwnerWrapper;

  using FSWritableFileOwnerWrapper::Append;  // The other is only for checksum hand-off, which is off.
  rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions& options,
                           rocksdb::IODebugContext* context) override {
    rocksdb::IOStatus status;
    for (std::string_view rest = data.ToStringView(); status.ok() && !rest.empty();) {
      if (was_synced_ && std::exchange(has_unsynced_, true)) status = target()->Sync(options, context);
      const std::string_view piece = was_synced_ ? rest.substr(0, kSectorBytes - length_ % kSectorBytes) : rest;
      if (status.ok()) status = target()->Append(piece, options, context);
      length_ += piece.size();
      rest.remove_prefix(piece.size());
    }
    return status;
  }

  rocksdb::IOStatus Sync(const rocksdb::IOOptions& options, rocksdb::IODebugContext* context) override {
    rocksdb::IOStatus status = target()->Sync(options, context);
    if (!status.ok()) return status;
    was_synced_ = true;
    has_unsynced_ = false;
    return status;
  }

 private:
  uint64_t length_ = 0;
  bool was_synced_ = false;
  bool has_unsynced_ = false;
};

}  // namespace

WrittenFile WriteSectorBySector(WrittenFile manifest) { return std::make_unique<SectorFile>(std::move(manifest)); }

}  // namespace viewkeeper
