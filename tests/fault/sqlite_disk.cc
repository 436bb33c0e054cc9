#include <cerrno>
#include <utility>

#include "tests/fault/child.h"
#include "tests/fault/disk.h"
#include "views/store/sqlite/wrapped_file.h"

namespace viewkeeper::fault {
namespace {

using Methods = sqlite3_io_methods;

sqlite3_vfs* real_vfs = nullptr;

struct FaultyFile : WrappedFile<FaultyFile> {
  Disk::File* model = nullptr;
  bool is_database = false;
  bool syncs_folder = false;  // As the real VFS does at the first sync of a journal or log.
};

int Refuse(const Disk::Turn& turn, int code) {
  errno = turn.error;
  return turn.error == ENOSPC ? SQLITE_FULL : code;
}

int Read(sqlite3_file* file, void* buffer, int length, sqlite3_int64 offset) {
  const Disk::Turn turn = Disk::Get().Begin(Op::kRead);
  if (turn.error != 0) return Refuse(turn, SQLITE_IOERR_READ);
  return FaultyFile::Forward<&Methods::xRead>(file, buffer, length, offset);
}

int Write(sqlite3_file* file, const void* buffer, int length, sqlite3_int64 offset) {
  Disk::File& model = *FaultyFile::Of(file).model;
  const Disk::Turn turn = Disk::Get().BeginWrite(model, offset + length);
  if (turn.error != 0) length /= 2;
  if (FaultyFile::Of(file).is_database && offset > 0) Count("page checkpointed");
  Disk::Wrote(model, offset, {static_cast<const char*>(buffer), static_cast<size_t>(length)});
  const int code = FaultyFile::Forward<&Methods::xWrite>(file, buffer, length, offset);
  return turn.error != 0 ? Refuse(turn, SQLITE_IOERR_WRITE) : code;
}

int Truncate(sqlite3_file* file, sqlite3_int64 size) {
  const Disk::Turn turn = Disk::Get().Begin(Op::kWrite);
  if (turn.error != 0) return Refuse(turn, SQLITE_IOERR_TRUNCATE);
  Disk::Resized(*FaultyFile::Of(file).model, size);
  return FaultyFile::Forward<&Methods::xTruncate>(file, size);
}

int Sync(sqlite3_file* file, int /*flags*/) {
  const Disk::Turn turn = Disk::Get().Begin(Op::kSync);
  if (turn.error != 0) return Refuse(turn, SQLITE_IOERR_FSYNC);
  Disk::Synced(*FaultyFile::Of(file).model);
  if (std::exchange(FaultyFile::Of(file).syncs_folder, false)) Disk::Get().SyncedFolder();
  return SQLITE_OK;
}

int Open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* flags_granted) {
  if (path == nullptr) return real_vfs->xOpen(real_vfs, path, file, flags, flags_granted);  // A temporary file.
  static const Methods methods = [] {
    Methods faulty = FaultyFile::ForwardingMethods();
    faulty.xRead = Read;
    faulty.xWrite = Write;
    faulty.xTruncate = Truncate;
    faulty.xSync = Sync;
    return faulty;
  }();
  const Disk::Turn turn = Disk::Get().Begin(Op::kOpen);
  file->pMethods = nullptr;
  if (turn.error != 0) return Refuse(turn, SQLITE_CANTOPEN);
  Disk::File& model = Disk::Get().Opening(path, /*empties=*/false);
  const int code = FaultyFile::Open(*real_vfs, path, file, flags, flags_granted, methods);
  FaultyFile& opened = FaultyFile::Of(file);
  opened.model = &model;
  opened.is_database = (flags & SQLITE_OPEN_MAIN_DB) != 0;
  opened.syncs_folder = !opened.is_database;
  return code;
}

int Delete(sqlite3_vfs* /*vfs*/, const char* path, int syncs_folder) {
  const Disk::Turn turn = Disk::Get().Begin(Op::kDelete);
  if (turn.error != 0) return Refuse(turn, SQLITE_IOERR_DELETE);
  Disk::Get().Deleting(path);
  if (syncs_folder != 0) Disk::Get().SyncedFolder();
  return real_vfs->xDelete(real_vfs, path, 0);
}

}  // namespace

void PutDiskUnderSqlite() {
  real_vfs = sqlite3_vfs_find(nullptr);
  static sqlite3_vfs vfs = FaultyFile::VfsOver(*real_vfs, "faulty");
  vfs.xOpen = Open;
  vfs.xDelete = Delete;
  sqlite3_vfs_register(&vfs, /*makeDflt=*/1);
}

}  // namespace viewkeeper::fault
