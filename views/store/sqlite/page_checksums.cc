#include "views/store/sqlite/page_checksums.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "views/base/big_endian.h"
#include "views/store/sqlite/connection.h"
#include "views/store/sqlite/gathered_log.h"
#include "views/store/sqlite/wrapped_file.h"

namespace viewkeeper {
namespace {

constexpr int kSummedBytes = kSqlitePageBytes - kPageChecksumBytes;
// In the file's header: the page size in two bytes, two format versions, and the bytes reserved in each page.
constexpr int kPageSizeAt = 16;
constexpr int kReservedBytesAt = 20;

struct CheckedFile : WrappedFile<CheckedFile> {
  // Every connection reads or writes the header before any other page.
  bool IsCheckedPage(const char* bytes, int length, sqlite3_int64 offset) {
    if (offset == 0 && length > kReservedBytesAt) {
      has_checksums =
          ReadBigEndian({bytes + kPageSizeAt, 2}) == kSqlitePageBytes && bytes[kReservedBytesAt] == kPageChecksumBytes;
    }
    return has_checksums && length == kSqlitePageBytes;
  }

  bool has_checksums = false;
};

uint64_t Checksum(const char* page, sqlite3_int64 offset) { return XXH3_64bits(page, kSummedBytes) + offset; }

int Read(sqlite3_file* file, void* buffer, int length, sqlite3_int64 offset) {
  const int code = CheckedFile::Forward<&sqlite3_io_methods::xRead>(file, buffer, length, offset);
  auto* page = static_cast<char*>(buffer);
  if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ) return code;
  if (!CheckedFile::Of(file).IsCheckedPage(page, length, offset)) return code;
  // SQLite may read a page that it has never written, and refuses zeros where it needs more. But not half a page.
  if (code == SQLITE_IOERR_SHORT_READ)
    return std::all_of(page, page + length, [](char byte) { return byte == 0; }) ? code : SQLITE_IOERR_DATA;
  const uint64_t stored = ReadBigEndian({page + kSummedBytes, kPageChecksumBytes});
  std::memset(page + kSummedBytes, 0, kPageChecksumBytes);
  return stored == 0 || stored == Checksum(page, offset) ? SQLITE_OK : SQLITE_IOERR_DATA;
}

int Write(sqlite3_file* file, const void* buffer, int length, sqlite3_int64 offset) {
  std::array<char, kSqlitePageBytes> page;
  if (CheckedFile::Of(file).IsCheckedPage(static_cast<const char*>(buffer), length, offset)) {
    buffer = std::memcpy(page.data(), buffer, kSummedBytes);
    WriteBigEndian<kPageChecksumBytes>(Checksum(page.data(), offset), &page[kSummedBytes]);
  }
  return CheckedFile::Forward<&sqlite3_io_methods::xWrite>(file, buffer, length, offset);
}

sqlite3_vfs& BaseVfs() {
  static sqlite3_vfs* const base = sqlite3_vfs_find(nullptr);
  return *base;
}

int Open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* flags_granted) {
  if ((flags & SQLITE_OPEN_WAL) != 0) return OpenGatheredLog(BaseVfs(), name, file, flags, flags_granted);
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0) return BaseVfs().xOpen(&BaseVfs(), name, file, flags, flags_granted);
  static const sqlite3_io_methods methods = [] {
    sqlite3_io_methods checking = CheckedFile::ForwardingMethods();
    checking.xRead = Read;
    checking.xWrite = Write;
    return checking;
  }();
  return CheckedFile::Open(BaseVfs(), name, file, flags, flags_granted, methods);
}

}  // namespace

const char* PageChecksumVfs() {
  static sqlite3_vfs vfs = CheckedFile::VfsOver(BaseVfs(), "viewkeeper");
  [[maybe_unused]] static const int registered = [] {
    vfs.xOpen = Open;
    vfs.szOsFile += GatheredLogBytes();
    return sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
  }();
  return vfs.zName;
}

}  // namespace viewkeeper
