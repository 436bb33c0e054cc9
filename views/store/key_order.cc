#include "views/store/key_order.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <span>

namespace viewkeeper {
namespace {

// Few keys, and those that agree this far, are compared whole.
constexpr size_t kFewKeys = 8;
constexpr size_t kSharedBytesMax = 64;

using Item = unsigned __int128;  // Eight bytes of a key, above its number.

uint32_t NumberOf(Item item) { return static_cast<uint32_t>(item); }

// Sorting heads, which lie side by side, is far quicker than following a pointer to each key.
void Sort(std::span<Item> items, size_t shared_bytes, absl::FunctionRef<std::string_view(size_t)> key_of) {
  if (items.size() <= kFewKeys || shared_bytes >= kSharedBytesMax) {
    std::ranges::sort(items, {}, [&](Item item) { return std::pair(key_of(NumberOf(item)), NumberOf(item)); });
    return;
  }
  for (Item& item : items) {
    const std::string_view key = key_of(NumberOf(item));
    item = Item{KeyHead(key.substr(std::min(shared_bytes, key.size())))} << 64 | NumberOf(item);
  }
  if (!std::ranges::is_sorted(items)) boost::sort::pdqsort_branchless(items.begin(), items.end());
  for (size_t begin = 0, end = 0; begin < items.size(); begin = end) {
    while (end < items.size() && items[end] >> 64 == items[begin] >> 64) ++end;
    if (end - begin > 1) Sort(items.subspan(begin, end - begin), shared_bytes + kKeyHeadBytes, key_of);
  }
}

}  // namespace

std::vector<uint32_t> KeyOrder(size_t count, absl::FunctionRef<std::string_view(size_t)> key_of) {
  std::vector<Item> items(count);
  for (size_t i = 0; i < count; ++i) items[i] = i;
  Sort(items, 0, key_of);
  std::vector<uint32_t> order(count);
  std::ranges::transform(items, order.begin(), NumberOf);
  return order;
}

}  // namespace viewkeeper
