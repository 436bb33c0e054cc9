#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "views/base/arena.h"
#include "views/table/key_table.h"

namespace viewkeeper {

// Keys waiting to be worked on, each once, and each with some bytes of its own.
class KeySet {
 public:
  // The key and the payload lie directly behind it.
  struct Item {
    uint32_t key_size = 0;
    uint32_t payload_size = 0;

    std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size}; }
    std::string_view payload() const { return {key().data() + key_size, payload_size}; }
  };

  // `total_bytes` sums the memory of several sets.
  explicit KeySet(size_t& total_bytes) : total_bytes_(total_bytes) {}

  // `payload` is called only for a new key.
  template <typename Payload>
  void Add(std::string_view key, Payload&& payload) {
    const TaggedKey tagged(key);
    if (keys_.Find(tagged) == nullptr) Insert(tagged, payload());
  }
  void Add(std::string_view key) {
    Add(key, [] { return std::string_view(); });
  }

  bool Contains(std::string_view key) const { return keys_.Find(TaggedKey(key)) != nullptr; }
  void Prefetch(std::string_view key) const { keys_.Prefetch(TaggedKey(key)); }

  // Hands all items to the visitor at once, in key order as the store has them, and removes them. The visitor must not
  // add to this set.
  template <typename Visitor>
  void DrainTogether(Visitor&& visit) {
    if (items_.empty()) return;
    Sort();
    total_bytes_ -= std::exchange(bytes_, 0);
    visit(std::span<const Item* const>(items_));
    Clear();
  }
  // The same, one by one.
  template <typename Visitor>
  void Drain(Visitor&& visit) {
    DrainTogether([&](std::span<const Item* const> items) {
      for (const Item* item : items) visit(*item);
    });
  }

  bool empty() const { return items_.empty(); }
  size_t bytes() const { return bytes_; }

 private:
  void Insert(const TaggedKey& key, std::string_view payload);
  void Sort();
  void Clear();

  size_t& total_bytes_;
  size_t bytes_ = 0;
  KeyTable<const Item> keys_;
  std::vector<const Item*> items_;
  Arena arena_;
};

}  // namespace viewkeeper
