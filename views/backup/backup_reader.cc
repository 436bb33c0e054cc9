#include "views/backup/backup_reader.h"

#include <lz4frame.h>

#include <algorithm>

#include "views/backup/backup_format.h"
#include "views/base/bytes.h"
#include "views/base/check.h"
#include "views/engine/stored_catalog.h"
#include "views/store/reserved_keys.h"

namespace viewkeeper {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;

[[noreturn]] void Damaged(std::string_view how) {
  Throw(MakeError(sqlstate::kCorruption, "the backup is damaged: {}", how).WithHint("use another, or take a new one"));
}

[[noreturn]] void NoBackup() {
  Throw(MakeError(sqlstate::kCorruption, "this is not a backup, or its start is damaged")
            .WithHint("give what `viewkeeper backup` wrote, decrypted and unpacked if you changed it"));
}

bool TakeVarint(std::string_view& content, uint64_t& number) {
  const std::string_view start = content.substr(0, kVarintBytesMax);
  if (std::ranges::all_of(start, [](char byte) { return (byte & 0x80) != 0; })) {
    if (start.size() == kVarintBytesMax) Damaged("a number has no end");
    return false;
  }
  ByteReader reader(content);
  number = reader.Varint();
  content = reader.rest();
  return true;
}

bool TakeSized(std::string_view& content, std::string_view& bytes) {
  uint64_t size = 0;
  if (!TakeVarint(content, size)) return false;
  if (size > kBackupEntryBytesMax) Damaged("an entry is too large");
  if (size > content.size()) return false;
  bytes = content.substr(0, size);
  content.remove_prefix(size);
  return true;
}

}  // namespace

void BackupReader::Free::operator()(LZ4F_dctx_s* context) const { LZ4F_freeDecompressionContext(context); }

BackupReader::BackupReader(std::function<void(StoreKind)> on_kind,
                           std::function<void(std::string_view, std::string_view)> on_entry)
    : on_kind_(std::move(on_kind)), on_entry_(std::move(on_entry)), block_(kBlockBytes, '\0') {
  LZ4F_dctx* context = nullptr;
  const size_t result = LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  CHECK(LZ4F_isError(result) == 0, "LZ4 cannot start: {}", LZ4F_getErrorName(result));
  decompressor_.reset(context);
}

void BackupReader::Read(std::string_view bytes) {
  while (!bytes.empty()) {
    if (has_frame_ended_) Damaged("other bytes follow its end");
    size_t made = block_.size();
    size_t used = bytes.size();
    const size_t result = LZ4F_decompress(decompressor_.get(), block_.data(), &made, bytes.data(), &used, nullptr);
    if (LZ4F_isError(result) != 0) {
      if (std::string_view(LZ4F_getErrorName(result)) == "ERROR_frameType_unknown") NoBackup();
      Damaged("it does not match its checksums");
    }
    has_frame_ended_ = result == 0;
    bytes.remove_prefix(used);
    content_.append(block_, 0, made);

    std::string_view rest = content_;
    while (!rest.empty()) {
      if (part_ == Part::kEnd) Damaged("entries follow the last");
      std::string_view after = rest;
      if (!(part_ == Part::kHead ? TakeHead(after) : TakeEntry(after))) break;
      rest = after;
    }
    content_.erase(0, content_.size() - rest.size());
  }
}

bool BackupReader::TakeHead(std::string_view& content) {
  if (content.size() < kBackupMark.size()) return false;
  if (!content.starts_with(kBackupMark)) NoBackup();
  content.remove_prefix(kBackupMark.size());
  uint64_t format = 0;
  if (!TakeVarint(content, format) || content.empty()) return false;
  if (format != kStoreFormat) {
    Throw(MakeError(sqlstate::kWrongState, "the backup has format {}, and this release reads format {}", format,
                    kStoreFormat)
              .WithHint("restore it with the release that wrote it, or a newer one"));
  }
  const auto kind = static_cast<StoreKind>(content.front());
  if (kind != StoreKind::kRocksDb && kind != StoreKind::kSqlite) Damaged("it is of no known kind of store");
  content.remove_prefix(1);
  part_ = Part::kEntries;
  on_kind_(kind);
  return true;
}

bool BackupReader::TakeEntry(std::string_view& content) {
  std::string_view key;
  if (!TakeSized(content, key)) return false;
  if (key.empty()) {
    uint64_t count = 0;
    if (!TakeVarint(content, count)) return false;
    if (count != entries_) Damaged("entries are missing");
    part_ = Part::kEnd;
    return true;
  }
  std::string_view value;
  if (!TakeSized(content, value)) return false;
  if (key <= last_key_ || key >= kReservedKeys) Damaged("a key is out of place");
  last_key_ = key;
  ++entries_;
  on_entry_(key, value);
  return true;
}

void BackupReader::Finish() const {
  if (!has_frame_ended_ || part_ != Part::kEnd) Damaged("it is cut short");
}

}  // namespace viewkeeper
