#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "views/store/open_store.h"

namespace viewkeeper {

// Pieces of 64 KiB and memtables of 64 KiB, so that small tests spill, flush and compact.
inline constexpr MemoryBudget kTinyBudget{.total_bytes = 1 << 20};

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(testing::TempDir() + "viewkeeper-store-XXXXXX") {
    EXPECT_NE(mkdtemp(path_.data()), nullptr);
  }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

using Entries = std::vector<std::pair<std::string, std::string>>;

inline Entries ReadAll(StoreReader& reader, const KeyRange& range = {}, Direction direction = Direction::kForward) {
  Entries entries;
  for (const auto cursor = reader.Scan(range, direction); cursor->Next().OrThrow();) {
    entries.emplace_back(cursor->key(), cursor->value());
  }
  return entries;
}

// Passes if `outcome` is an error whose text holds `part`.
template <typename Outcome>
testing::AssertionResult FailsWith(const Outcome& outcome, std::string_view part) {
  if (outcome.ok()) return testing::AssertionFailure() << "no error";
  const std::string text = outcome.error().ToString();
  return text.find(part) != std::string::npos ? testing::AssertionSuccess() : testing::AssertionFailure() << text;
}

}  // namespace viewkeeper
