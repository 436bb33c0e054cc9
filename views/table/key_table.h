#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <string_view>

#include "views/store/key_order.h"

namespace viewkeeper {

// A key with a number that stands for it. A short key's is the key itself, so that finding it follows no pointer.
struct TaggedKey {
  explicit TaggedKey(std::string_view key)
      : key(key), tag(is_short() ? KeyHead(key) | key.size() : absl::Hash<std::string_view>()(key) | kKeyHeadBytes) {}

  bool is_short() const { return key.size() < kKeyHeadBytes; }

  std::string_view key;
  uint64_t tag;
};

// Finds items, which it does not own, by their key().
template <typename Item>
class KeyTable {
 public:
  void Prefetch(const TaggedKey& key) const { slots_.prefetch(key); }

  Item* Find(const TaggedKey& key) const {
    const auto found = slots_.find(key);
    return found != slots_.end() ? found->item : nullptr;
  }

  // Requires: the key is not in the table.
  void Insert(const TaggedKey& key, Item& item) {
    slots_.lazy_emplace(key, [&](const auto& construct) { construct(Slot{key.tag, &item}); });
  }
  void Erase(const TaggedKey& key) { slots_.erase(key); }
  void Clear() { slots_.clear(); }

 private:
  struct Slot {
    uint64_t tag;
    Item* item;
  };

  struct ByTag {
    using is_transparent = void;
    size_t operator()(const auto& tagged) const { return absl::Hash<uint64_t>()(tagged.tag); }
    bool operator()(const Slot& left, const Slot& right) const { return left.item == right.item; }
    bool operator()(const Slot& slot, const TaggedKey& key) const {
      return slot.tag == key.tag && (key.is_short() || slot.item->key() == key.key);
    }
  };

  absl::flat_hash_set<Slot, ByTag, ByTag> slots_;
};

}  // namespace viewkeeper
