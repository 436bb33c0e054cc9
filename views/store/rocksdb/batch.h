#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace viewkeeper {

// Writes that reach a RocksDatabase together.
class RocksBatch {
 public:
  // Takes a key, and its value unless it is deleted. May throw a Failure.
  using Visitor = absl::FunctionRef<void(std::string_view, std::optional<std::string_view>)>;

  explicit RocksBatch(size_t bytes_expected);

  void Put(std::string_view key, std::string_view value) { Add(key, value.size() + 1, value); }
  void Delete(std::string_view key) { Add(key, 0, {}); }
  void Clear();

  bool empty() const { return starts_.empty(); }
  size_t size() const { return starts_.size(); }
  size_t bytes() const { return writes_.size() + starts_.size() * sizeof(size_t); }

  // Visits the last write to each key, in key order. What it hands out is valid until the batch changes.
  void Visit(Visitor visit) const;

 private:
  void Add(std::string_view key, size_t mark, std::string_view value);

  std::string writes_;  // Each is: varint size | key | varint (size of value + 1), or 0 for a delete | value
  std::vector<size_t> starts_;
};

}  // namespace viewkeeper
