#include "service/cli/files.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;

Error CannotRead(const std::string& path, std::error_code cause) {
  return MakeError(sqlstate::kIo, "cannot read {}: {}", path, cause.message());
}

Result<std::vector<std::string>> ListSqlFiles(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code cause;
  for (fs::directory_iterator entry(folder, cause), end; !cause && entry != end; entry.increment(cause)) {
    // Editors and macOS leave hidden files with the same ending.
    const std::string name = entry->path().filename().string();
    if (absl::EndsWithIgnoreCase(name, ".sql") && !name.starts_with('.')) paths.push_back(entry->path().string());
  }
  if (cause) return CannotRead(folder, cause);
  if (paths.empty()) {
    return MakeError(sqlstate::kIo, "the folder {} has no .sql file", folder)
        .WithHint("--schema takes files of PostgreSQL DDL, or the folder that directly holds them");
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

Result<std::string> ReadTextFile(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return CannotRead(path, {errno, std::generic_category()});
  std::string text;
  std::array<char, 16384> piece{};
  while (const size_t size = std::fread(piece.data(), 1, piece.size(), file.get())) {
    text.append(piece.data(), size);
    if (text.size() > kTextFileBytesMax) {
      return MakeError(sqlstate::kLimitExceeded, "{} is larger than {} MiB", path, kTextFileBytesMax >> 20);
    }
  }
  if (std::ferror(file.get()) != 0) return CannotRead(path, {errno, std::generic_category()});
  return text;
}

Result<std::vector<SchemaFile>> ReadSchemaFiles(const std::vector<std::string>& paths) {
  std::vector<SchemaFile> files;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    std::error_code unused;
    const Result<std::vector<std::string>> members =
        fs::is_directory(path, unused) ? ListSqlFiles(path) : std::vector{path};
    RETURN_IF_ERROR(members);
    for (const std::string& member : *members) {
      if (!seen.insert(fs::absolute(member, unused).lexically_normal()).second) continue;
      Result<std::string> text = ReadTextFile(member);
      RETURN_IF_ERROR(text);
      files.push_back({member, std::move(*text)});
    }
  }
  return files;
}

bool Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return true;
  if (errno == EPIPE) return false;
  Throw(sqlstate::kIo, "cannot write the output: {}", std::generic_category().message(errno));
}

}  // namespace viewkeeper
