#include "views/store/shared_read.h"

#include <algorithm>
#include <atomic>
#include <future>

namespace viewkeeper {
namespace {

constexpr size_t kKeysSharedMin = 256;
constexpr size_t kKeysSharedMax = 4096;
constexpr size_t kBytesKeptMax = size_t{2} << 20;

// This thread takes slices from the front and the helper from the back, since either may have no core for a while.
bool ReadShared(size_t begin, size_t end, SliceReader read, ValueVisitor visit) {
  const size_t slice_count = (end - begin + kKeysInSlice - 1) / kKeysInSlice;
  std::atomic<ptrdiff_t> slices_left = static_cast<ptrdiff_t>(slice_count);
  std::vector<std::optional<std::string>> kept(end - begin);
  size_t kept_from = end;
  const auto read_from_back = [&] {
    size_t bytes = 0;
    const auto keep = [&](size_t i, std::optional<std::string_view> value) {
      kept[i - begin] = value;
      bytes += value.value_or("").size();
      return bytes < kBytesKeptMax;
    };
    for (size_t first = begin + slice_count * kKeysInSlice; slices_left-- > 0 && read(first -= kKeysInSlice, keep);)
      kept_from = first;
  };
  std::future<void> helper =
      std::async(end - begin < kKeysSharedMin ? std::launch::deferred : std::launch::async, read_from_back);
  size_t next = begin;
  bool goes_on = true;
  for (; goes_on && slices_left-- > 0; next += kKeysInSlice) goes_on = read(next, visit);
  slices_left = 0;
  helper.get();
  // The helper may have given one up.
  if (goes_on && next < kept_from) goes_on = read(next, visit);
  for (size_t i = kept_from; goes_on && i < end; ++i) goes_on = visit(i, kept[i - begin]);
  return goes_on;
}

}  // namespace

void ReadOnTwoThreads(size_t count, SliceReader read, ValueVisitor visit) {
  for (size_t begin = 0; begin < count; begin += kKeysSharedMax) {
    if (!ReadShared(begin, std::min(count, begin + kKeysSharedMax), read, visit)) return;
  }
}

}  // namespace viewkeeper
