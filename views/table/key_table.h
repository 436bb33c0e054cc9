#pragma once

#include <absl/hash/hash.h>

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "views/base/prefetch.h"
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

// Finds items, which it does not own, by their key(). Unlike Abseil's tables it is one array, so that a look-up waits
// for memory once, and not at all after Prefetch().
template <typename Item>
class KeyTable {
 public:
  void Prefetch(const TaggedKey& key) const {
    const size_t home = HomeOf(key.tag);
    PrefetchLine(&slots_[home]);
    PrefetchLine(&slots_[(home + 2) & mask_]);
  }

  Item* Find(const TaggedKey& key) const { return slots_[PlaceOf(key)].item; }

  // Requires: the key is not in the table.
  void Insert(const TaggedKey& key, Item& item) {
    if (++size_ > mask_ / 8 * 5) {
      for (const Slot& slot : Reset(2 * slots_.size())) {
        if (slot.item != nullptr) Place(slot);
      }
    }
    Place({key.tag, &item});
  }

  // Requires: the key is in the table.
  void Erase(const TaggedKey& key) {
    size_t hole = PlaceOf(key);
    // Each later item that was pushed past the hole moves into it.
    for (size_t i = Next(hole); slots_[i].item != nullptr; i = Next(i)) {
      if (((i - HomeOf(slots_[i].tag)) & mask_) >= ((i - hole) & mask_)) slots_[std::exchange(hole, i)] = slots_[i];
    }
    slots_[hole] = {};
    --size_;
  }

  // Keeps the memory only if it was well used.
  void Clear() {
    if (std::exchange(size_, 0) < slots_.size() / 16 && slots_.size() > kSlotsMin) Reset(kSlotsMin);
    slots_.assign(slots_.size(), {});
  }

 private:
  static constexpr size_t kSlotsMin = 16;

  struct Slot {
    uint64_t tag = 0;
    Item* item = nullptr;
  };

  // Twice, as one round is a mere multiplication, which keys in some strides would defeat.
  size_t HomeOf(uint64_t tag) const { return absl::Hash<uint64_t>()(absl::Hash<uint64_t>()(tag)) & mask_; }
  size_t Next(size_t place) const { return (place + 1) & mask_; }

  // Where the key is, or else an empty slot.
  size_t PlaceOf(const TaggedKey& key) const {
    for (size_t i = HomeOf(key.tag);; i = Next(i)) {
      const Slot& slot = slots_[i];
      if (slot.item == nullptr || (slot.tag == key.tag && (key.is_short() || slot.item->key() == key.key))) return i;
    }
  }

  void Place(const Slot& slot) {
    size_t i = HomeOf(slot.tag);
    while (slots_[i].item != nullptr) i = Next(i);
    slots_[i] = slot;
  }

  // Returns the old slots.
  std::vector<Slot> Reset(size_t slot_count) {
    mask_ = slot_count - 1;
    return std::exchange(slots_, std::vector<Slot>(slot_count));
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kSlotsMin);
  size_t mask_ = kSlotsMin - 1;
  size_t size_ = 0;
};

}  // namespace viewkeeper
