#include "views/store/sqlite/gathered_log.h"

#include <memory>
#include <string>

#include "views/store/sqlite/wrapped_file.h"

namespace viewkeeper {
namespace {

using Methods = sqlite3_io_methods;

constexpr size_t kGatheredBytesMax = (size_t{128} << 10) - 1;  // The most that SQLite's own files take at once.

struct GatheredLog : WrappedFile<GatheredLog> {
  // What failed is kept, so that no later sync can succeed without it.
  int WriteGathered() {
    if (gathered.empty()) return SQLITE_OK;
    const int code = Forward<&Methods::xWrite>(this, gathered.data(), static_cast<int>(gathered.size()), start);
    if (code == SQLITE_OK) gathered.clear();
    return code;
  }

  std::string gathered;
  sqlite3_int64 start = 0;
};

template <auto kMethod, typename... Arguments>
int AfterGathered(sqlite3_file* file, Arguments... arguments) {
  const int code = GatheredLog::Of(file).WriteGathered();
  return code != SQLITE_OK ? code : GatheredLog::Forward<kMethod>(file, arguments...);
}

// Most reads are of pages that were written long before.
int Read(sqlite3_file* file, void* buffer, int length, sqlite3_int64 offset) {
  if (offset + length <= GatheredLog::Of(file).start)
    return GatheredLog::Forward<&Methods::xRead>(file, buffer, length, offset);
  return AfterGathered<&Methods::xRead>(file, buffer, length, offset);
}

int Write(sqlite3_file* file, const void* buffer, int length, sqlite3_int64 offset) {
  // Without this property, SQLite goes on writing a commit after its sync.
  if ((GatheredLog::Forward<&Methods::xDeviceCharacteristics>(file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE) == 0)
    return GatheredLog::Forward<&Methods::xWrite>(file, buffer, length, offset);
  GatheredLog& log = GatheredLog::Of(file);
  if (offset != log.start + std::ssize(log.gathered) || log.gathered.size() + length > kGatheredBytesMax) {
    if (const int code = log.WriteGathered(); code != SQLITE_OK) return code;
  }
  if (log.gathered.empty()) log.start = offset;
  log.gathered.append(static_cast<const char*>(buffer), length);
  return SQLITE_OK;
}

// What is still gathered belongs to no commit.
int Close(sqlite3_file* file) {
  const int code = GatheredLog::Forward<&Methods::xClose>(file);
  std::destroy_at(&GatheredLog::Of(file).gathered);
  return code;
}

}  // namespace

int OpenGatheredLog(sqlite3_vfs& base, const char* name, sqlite3_file* file, int flags, int* flags_granted) {
  static const Methods methods = [] {
    Methods gathering = GatheredLog::ForwardingMethods();
    gathering.xClose = Close;
    gathering.xRead = Read;
    gathering.xWrite = Write;
    gathering.xTruncate = AfterGathered<&Methods::xTruncate>;
    gathering.xSync = AfterGathered<&Methods::xSync>;
    gathering.xFileSize = AfterGathered<&Methods::xFileSize>;
    return gathering;
  }();
  return GatheredLog::Open(base, name, file, flags, flags_granted, methods);
}

int GatheredLogBytes() { return sizeof(GatheredLog); }

}  // namespace viewkeeper
