#include "views/base/arena.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr size_t kBlockBytes = size_t{32} << 10;

}  // namespace

void Arena::Reset() {
  const bool keep_first = !blocks_.empty() && blocks_.front().size == kBlockBytes;
  blocks_.resize(keep_first ? 1 : 0);
  next_ = keep_first ? blocks_.front().bytes.get() : nullptr;
  left_ = reserved_ = keep_first ? kBlockBytes : 0;
}

void Arena::Grow(size_t bytes) {
  const size_t size = std::max(bytes, kBlockBytes);
  blocks_.push_back({std::make_unique_for_overwrite<char[]>(size), size});
  next_ = blocks_.back().bytes.get();
  left_ = size;
  reserved_ += size;
}

}  // namespace viewkeeper
