#include "views/maintain/key_set.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr size_t kItemOverheadBytes = 64;
constexpr size_t kItemsKeptMax = 1024;

}  // namespace

void KeySet::Insert(const TaggedKey& key, std::string_view payload) {
  const size_t size = key.key.size() + payload.size();
  char* place = arena_.Allocate(sizeof(Item) + size);
  const Item* item = new (place) Item{static_cast<uint32_t>(key.key.size()), static_cast<uint32_t>(payload.size())};
  std::ranges::copy(payload, std::ranges::copy(key.key, place + sizeof(Item)).out);
  keys_.Insert(key, *item);
  items_.push_back(item);
  bytes_ += size + kItemOverheadBytes;
  total_bytes_ += size + kItemOverheadBytes;
}

void KeySet::Sort() {
  if (items_.size() == 1) return;
  std::vector<const Item*> sorted;
  sorted.reserve(items_.size());
  for (const uint32_t i : KeyOrder(items_.size(), [&](size_t i) { return items_[i]->key(); }))
    sorted.push_back(items_[i]);
  std::ranges::copy(sorted, items_.begin());
}

void KeySet::Clear() {
  items_.clear();
  if (items_.capacity() > kItemsKeptMax) items_.shrink_to_fit();
  keys_.Clear();
  arena_.Reset();
}

}  // namespace viewkeeper
