#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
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

  void Put(std::string_view key, std::string_view value) { Add(key, Kind::kCopied, value.size(), value); }
  // Requires: `value` stays as it is until Clear().
  void PutLent(std::string_view key, std::string_view value);
  void Delete(std::string_view key) { Add(key, Kind::kDeleted, 0, {}); }
  void Clear();

  bool empty() const { return starts_.empty(); }
  size_t size() const { return starts_.size(); }
  size_t bytes() const { return writes_.size() + starts_.size() * sizeof(size_t); }
  size_t lent_bytes() const { return lent_bytes_; }

  // Visits the last write to each key, in key order. What it hands out is valid until the batch changes.
  void Visit(Visitor visit) const;

 private:
  enum class Kind : uint8_t { kDeleted, kCopied, kLent };

  struct Write {
    std::string_view key;
    std::optional<std::string_view> value;
  };

  void Add(std::string_view key, Kind kind, size_t value_size, std::string_view rest);
  Write At(size_t number) const;

  std::string writes_;  // Each is: varint size | key | varint (size of value * 4 + Kind) | value, or its address
  std::vector<size_t> starts_;
  size_t lent_bytes_ = 0;
};

}  // namespace viewkeeper
