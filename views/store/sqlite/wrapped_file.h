#pragma once

#include <sqlite3.h>

#include <new>

namespace viewkeeper {

// The base of `File`, an open file of a VFS that lies over another. The wrapped file follows it in memory.
template <typename File>
struct WrappedFile : sqlite3_file {
  static File& Of(sqlite3_file* file) { return *static_cast<File*>(file); }
  sqlite3_file* inner() { return reinterpret_cast<sqlite3_file*>(&Of(this) + 1); }

  // Calls the wrapped file's method.
  template <auto kMethod, typename Returned = int, typename... Arguments>
  static Returned Forward(sqlite3_file* file, Arguments... arguments) {
    sqlite3_file* inner = Of(file).inner();
    return (inner->pMethods->*kMethod)(inner, arguments...);
  }

  // Version 2 has no mapped reads, which would go round xRead.
  static sqlite3_io_methods ForwardingMethods() {
    using Methods = sqlite3_io_methods;
    return {.iVersion = 2,
            .xClose = Forward<&Methods::xClose>,
            .xRead = Forward<&Methods::xRead>,
            .xWrite = Forward<&Methods::xWrite>,
            .xTruncate = Forward<&Methods::xTruncate>,
            .xSync = Forward<&Methods::xSync>,
            .xFileSize = Forward<&Methods::xFileSize>,
            .xLock = Forward<&Methods::xLock>,
            .xUnlock = Forward<&Methods::xUnlock>,
            .xCheckReservedLock = Forward<&Methods::xCheckReservedLock>,
            .xFileControl = Forward<&Methods::xFileControl>,
            .xSectorSize = Forward<&Methods::xSectorSize>,
            .xDeviceCharacteristics = Forward<&Methods::xDeviceCharacteristics>,
            .xShmMap = Forward<&Methods::xShmMap>,
            .xShmLock = Forward<&Methods::xShmLock>,
            .xShmBarrier = Forward<&Methods::xShmBarrier>,
            .xShmUnmap = Forward<&Methods::xShmUnmap>};
  }

  // A copy of `base` with room for a File, whose xOpen should call Open().
  static sqlite3_vfs VfsOver(const sqlite3_vfs& base, const char* name) {
    sqlite3_vfs vfs = base;
    vfs.szOsFile += sizeof(File);
    vfs.zName = name;
    return vfs;
  }

  static int Open(sqlite3_vfs& base, const char* name, sqlite3_file* file, int flags, int* flags_granted,
                  const sqlite3_io_methods& methods) {
    sqlite3_file* inner = (new (file) File())->inner();
    inner->pMethods = nullptr;
    const int code = base.xOpen(&base, name, inner, flags, flags_granted);
    file->pMethods = inner->pMethods != nullptr ? &methods : nullptr;
    return code;
  }
};

}  // namespace viewkeeper
