#include "views/store/format_file.h"

#include <fstream>
#include <optional>

#include "views/base/error.h"

namespace viewkeeper {
namespace {

std::string PathIn(const std::string& folder) { return fmt::format("{}/{}", folder, kFormatFileName); }

// A crash may have left the file empty.
std::optional<int64_t> ReadFormat(const std::string& folder) {
  int64_t format = 0;
  return std::ifstream(PathIn(folder)) >> format ? std::optional(format) : std::nullopt;
}

}  // namespace

void RequireFormat(int64_t format) {
  if (format == kStoreFormat) return;
  Throw(MakeError(sqlstate::kWrongState, "the data folder has format {}, and this release reads format {}", format,
                  kStoreFormat)
            .WithHint("run the release that wrote it, or a newer one"));
}

void CheckFormatFile(const std::string& folder) { RequireFormat(ReadFormat(folder).value_or(kStoreFormat)); }

void WriteFormatFile(const std::string& folder) {
  if (ReadFormat(folder)) return;
  std::ofstream file(PathIn(folder));
  if (file << kStoreFormat << '\n' << std::flush) return;
  Throw(
      MakeError(sqlstate::kIo, "cannot write {}", PathIn(folder)).WithHint("check the folder's rights and free space"));
}

}  // namespace viewkeeper
