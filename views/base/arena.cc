#include "views/base/arena.h"

#include <algorithm>
#include <utility>

#include "views/base/arena_limit.h"
#include "views/base/attempt.h"

namespace viewkeeper {
namespace {

constexpr size_t kBlockBytes = size_t{32} << 10;

thread_local size_t arena_bytes_max = SIZE_MAX;

}  // namespace

Error QueryTooLarge(size_t bytes_max) {
  return MakeError(kOutOfMemory, "the query needs more than {} KiB of memory", bytes_max >> 10)
      .WithHint("narrow it with WHERE or LIMIT, index the columns that it sorts by, or declare it as a view");
}

ArenaLimit::ArenaLimit(size_t bytes_max) : outer_(std::exchange(arena_bytes_max, bytes_max)) {}
ArenaLimit::~ArenaLimit() { arena_bytes_max = outer_; }

void ArenaLimit::Check(size_t bytes) {
  if (bytes > Attempt::kBytesMax) Attempt::GiveUpIfRunning();
  if (bytes > arena_bytes_max) Throw(QueryTooLarge(arena_bytes_max));
}

void Arena::Reset() {
  const bool keep_first = !blocks_.empty() && blocks_.front().size == kBlockBytes;
  blocks_.resize(keep_first ? 1 : 0);
  next_ = keep_first ? blocks_.front().bytes.get() : nullptr;
  left_ = reserved_ = keep_first ? kBlockBytes : 0;
}

void Arena::Grow(size_t bytes) {
  const size_t size = std::max(bytes, kBlockBytes);
  ArenaLimit::Check(reserved_ + size);
  blocks_.push_back({std::make_unique_for_overwrite<char[]>(size), size});
  next_ = blocks_.back().bytes.get();
  left_ = size;
  reserved_ += size;
}

}  // namespace viewkeeper
