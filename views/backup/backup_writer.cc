#include "views/backup/backup_writer.h"

#include <lz4frame.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "views/backup/backup_format.h"
#include "views/base/bytes.h"
#include "views/base/check.h"
#include "views/base/crash_point.h"
#include "views/engine/stored_catalog.h"
#include "views/store/files.h"

namespace viewkeeper {
namespace {

constexpr size_t kPieceBytes = size_t{512} << 10;

constexpr LZ4F_preferences_t kPreferences = {.frameInfo = {.blockSizeID = LZ4F_max256KB,
                                                           .blockMode = LZ4F_blockIndependent,
                                                           .contentChecksumFlag = LZ4F_contentChecksumEnabled,
                                                           .blockChecksumFlag = LZ4F_blockChecksumEnabled},
                                             .autoFlush = 1};

size_t Checked(size_t result) {
  CHECK(LZ4F_isError(result) == 0, "LZ4 cannot compress: {}", LZ4F_getErrorName(result));
  return result;
}

void WriteFile(BackupWriter& writer, const std::string& path, uint64_t& bytes) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "wbe"), std::fclose);
  const auto require = [&](bool is_done) {
    if (is_done) return;
    Throw(MakeError(sqlstate::kIo, "cannot write {}: {}", path, std::generic_category().message(errno))
              .WithHint("check the disk's free space and permissions"));
  };
  require(file != nullptr);
  for (std::string piece; !writer.is_done(); piece.clear()) {
    writer.Next(piece).OrThrow();
    require(std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size());
    bytes += piece.size();
    CrashPoint("backup.piece_written");
  }
  require(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
}

}  // namespace

void BackupWriter::Free::operator()(LZ4F_cctx_s* context) const { LZ4F_freeCompressionContext(context); }

BackupWriter::BackupWriter(ViewReader reader, StoreKind kind) : reader_(std::move(reader)), content_(kBackupMark) {
  LZ4F_cctx* context = nullptr;
  Checked(LZ4F_createCompressionContext(&context, LZ4F_VERSION));
  compressor_.reset(context);
  AppendVarint(kStoreFormat, content_);
  content_.push_back(static_cast<char>(kind));
}

Status BackupWriter::Next(std::string& out) {
  RETURN_IF_ERROR(Catch([&] { ReadEntries(); }));
  size_t size = out.size();
  out.resize(size + LZ4F_HEADER_SIZE_MAX + LZ4F_compressBound(content_.size(), &kPreferences) +
             LZ4F_compressBound(0, &kPreferences));
  LZ4F_cctx* context = compressor_.get();
  if (!std::exchange(has_begun_, true))
    size += Checked(LZ4F_compressBegin(context, &out[size], out.size() - size, &kPreferences));
  size +=
      Checked(LZ4F_compressUpdate(context, &out[size], out.size() - size, content_.data(), content_.size(), nullptr));
  if (is_done_) size += Checked(LZ4F_compressEnd(context, &out[size], out.size() - size, nullptr));
  out.resize(size);
  content_.clear();
  return {};
}

// Each piece has a cursor of its own, since an old one would keep the store's full write buffers alive.
void BackupWriter::ReadEntries() {
  const std::unique_ptr<Cursor> cursor = reader_.store().Scan(unread_, Direction::kForward);
  while (cursor->Next().OrThrow()) {
    if (content_.size() >= kPieceBytes) {
      unread_.begin = cursor->key();
      return;
    }
    if (cursor->key().size() + cursor->value().size() > kBackupEntryBytesMax)
      Throw(sqlstate::kLimitExceeded, "a stored value is over a backup's limit of {} bytes", kBackupEntryBytesMax);
    AppendSized(cursor->key(), content_);
    AppendSized(cursor->value(), content_);
    ++entries_;
  }
  AppendSized("", content_);
  AppendVarint(entries_, content_);
  is_done_ = true;
}

Result<uint64_t> WriteBackupFolder(BackupWriter& writer, const std::string& folder) {
  namespace fs = std::filesystem;
  const std::string path = fs::path(folder) / kBackupFileName;
  const std::string partial = path + ".partial";
  return Catch([&] {
    CreateFolder(folder);
    AdvisoryLock lock(folder, AdvisoryLock::Access::kRead);
    if (!lock.TryLockExclusive()) Throw(sqlstate::kWrongState, "another backup is being written to {}", folder);
    std::error_code fault;
    if (fs::exists(path, fault) || FindStore(folder).OrThrow()) {
      Throw(MakeError(sqlstate::kWrongState, "{} holds a backup or a store already", folder)
                .WithHint("name a new folder, and delete the old backup once the new one is made"));
    }
    uint64_t bytes = 0;
    if (const Status written = Catch([&] { WriteFile(writer, partial, bytes); }); !written.ok()) {
      fs::remove(partial, fault);
      written.OrThrow();
    }
    CrashPoint("backup.before_rename");
    fs::rename(partial, path, fault);
    if (fault) Throw(sqlstate::kIo, "cannot rename {}: {}", partial, fault.message());
    SyncFolder(folder);
    return bytes;
  });
}

}  // namespace viewkeeper
