#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string_view>
#include <vector>

namespace viewkeeper {

// Finds the keys under which two collections of rows differ, in any order and in bounded memory: it spreads each row's
// key and digest over unnamed files in the temporary folder, and then sums one file at a time. Methods throw a Failure.
class RowTally {
 public:
  RowTally();

  void Add(std::string_view key, uint64_t digest);
  void Subtract(std::string_view key, uint64_t digest) { Add(key, 0 - digest); }

  void VisitDifferingKeys(absl::FunctionRef<void(std::string_view)> visit);

 private:
  struct Closer {
    void operator()(FILE* file) const { std::fclose(file); }
  };

  std::vector<std::unique_ptr<FILE, Closer>> files_;
};

// Equal for equal bytes within one process.
uint64_t DigestOf(std::string_view bytes);

}  // namespace viewkeeper
