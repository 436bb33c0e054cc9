#pragma once

#include <absl/container/flat_hash_set.h>

#include <string_view>
#include <vector>

#include "views/base/arena.h"

namespace viewkeeper {

// Keys waiting to be worked on, each once, in the order in which they came, and each with some bytes of its own.
class KeySet {
 public:
  struct Item {
    std::string_view key;
    std::string_view payload;
  };

  // `total_bytes` sums the memory of several sets.
  explicit KeySet(size_t& total_bytes) : total_bytes_(total_bytes) {}

  // `payload` is called only for a new key.
  template <typename Payload>
  void Add(std::string_view key, Payload&& payload) {
    if (!items_.empty() && items_.back().key == key) return;
    keys_.lazy_emplace(key, [&](const auto& construct) {
      const Item& item = items_.emplace_back(Item{arena_.Copy(key), arena_.Copy(payload())});
      construct(item.key);
      const size_t bytes = item.key.size() + item.payload.size() + kItemOverheadBytes;
      bytes_ += bytes;
      total_bytes_ += bytes;
    });
  }
  void Add(std::string_view key) {
    Add(key, [] { return std::string_view(); });
  }

  // Visits and removes all. The visitor must not add to this set.
  template <typename Visitor>
  void Drain(Visitor&& visit) {
    if (items_.empty()) return;
    total_bytes_ -= bytes_;
    bytes_ = 0;
    for (const Item& item : items_) visit(item);
    items_.clear();
    if (items_.capacity() > kItemsKeptMax) items_.shrink_to_fit();
    keys_.clear();
    arena_.Reset();
  }

  bool empty() const { return items_.empty(); }
  size_t bytes() const { return bytes_; }

 private:
  static constexpr size_t kItemOverheadBytes = 80;
  static constexpr size_t kItemsKeptMax = 1024;

  size_t& total_bytes_;
  size_t bytes_ = 0;
  absl::flat_hash_set<std::string_view> keys_;
  std::vector<Item> items_;
  Arena arena_;
};

}  // namespace viewkeeper
