#include "service/source/row_tally.h"

#include <absl/container/flat_hash_map.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "views/base/error.h"

namespace viewkeeper {
namespace {

constexpr size_t kFiles = 256;
constexpr uint64_t kPassBytes = uint64_t{16} << 20;  // A longer file is summed in several passes.

// entry = EntryHeader | key
struct EntryHeader {
  uint64_t digest;
  uint64_t key_size;
};

std::string TemporaryFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

void Require(bool succeeded) {
  if (succeeded) return;
  Throw(MakeError(sqlstate::kIo, "cannot keep temporary files in {}: {}", TemporaryFolder(), std::strerror(errno))
            .WithHint("set TMPDIR to a folder with room for about 50 bytes for each row of the largest view"));
}

}  // namespace

RowTally::RowTally() {
  for (size_t i = 0; i < kFiles; ++i) {
    std::string path = TemporaryFolder() + "/viewkeeper-XXXXXX";
    const int descriptor = mkstemp(path.data());
    Require(descriptor >= 0 && unlink(path.c_str()) == 0);
    Require(files_.emplace_back(fdopen(descriptor, "w+")) != nullptr);
  }
}

void RowTally::Add(std::string_view key, uint64_t digest) {
  FILE* file = files_[DigestOf(key) % kFiles].get();
  const EntryHeader header{digest, key.size()};
  Require(std::fwrite(&header, sizeof header, 1, file) == 1 &&
          std::fwrite(key.data(), 1, key.size(), file) == key.size());
}

void RowTally::VisitDifferingKeys(absl::FunctionRef<void(std::string_view)> visit) {
  absl::flat_hash_map<std::string, uint64_t> sums;
  std::string key;
  for (const auto& file : files_) {
    Require(std::fflush(file.get()) == 0);
    const uint64_t passes = std::ftell(file.get()) / kPassBytes + 1;
    for (uint64_t pass = 0; pass < passes; ++pass) {
      std::rewind(file.get());
      for (EntryHeader header{}; std::fread(&header, sizeof header, 1, file.get()) == 1;) {
        key.resize(header.key_size);
        Require(std::fread(key.data(), 1, key.size(), file.get()) == key.size());
        if (DigestOf(key) / kFiles % passes == pass) sums[key] += header.digest;
      }
      Require(std::ferror(file.get()) == 0);
      for (const auto& [summed_key, sum] : sums) {
        if (sum != 0) visit(summed_key);
      }
      sums.clear();
    }
  }
}

uint64_t DigestOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace viewkeeper
