#include "views/maintain/timers.h"

#include <algorithm>
#include <vector>

namespace viewkeeper {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr size_t kTimersPerPage = 1024;

std::string TimeKey(int64_t time) {
  const uint64_t bytes = __builtin_bswap64(static_cast<uint64_t>(time) ^ kSignBit);
  return SpaceKey(kTimerSpace, {reinterpret_cast<const char*>(&bytes), sizeof bytes});
}

int64_t ReadTime(ByteReader& key) {
  uint64_t bytes = 0;
  key.Take(kSpacePrefixBytes);
  key.Take(sizeof bytes).copy(reinterpret_cast<char*>(&bytes), sizeof bytes);
  return static_cast<int64_t>(__builtin_bswap64(bytes) ^ kSignBit);
}

}  // namespace

Timers::Timers(Store& store) : store_(store) {
  const std::unique_ptr<Cursor> cursor = store.writer_view().Scan(SpaceRange(kTimerSpace), Direction::kForward);
  if (!cursor->Next().OrThrow()) return;
  ByteReader key(cursor->key());
  next_due_ = ReadTime(key);
}

void Timers::Add(int64_t time, uint32_t owner, std::string_view key, std::string_view payload) {
  std::string store_key = TimeKey(time);
  AppendVarint(owner, store_key);
  store_.Put(store_key.append(key), payload).OrThrow();
  has_writes_ = true;
  next_due_ = std::min(next_due_, time);
  earliest_unflushed_ = std::min(earliest_unflushed_, time);
}

void Timers::Fire(int64_t now, absl::FunctionRef<void(const Timer&)> fire) {
  if (next_due_ > now) return;
  if (earliest_unflushed_ <= now) {
    store_.Flush().OrThrow();
    earliest_unflushed_ = kNever;
  }
  KeyRange range{TimeKey(next_due_), SpaceRange(kTimerSpace).end};
  next_due_ = earliest_unflushed_;
  for (bool more = true; more;) {
    std::vector<std::pair<std::string, Timer>> due;
    std::unique_ptr<Cursor> cursor = store_.writer_view().Scan(range, Direction::kForward);
    while (due.size() < kTimersPerPage && (more = cursor->Next().OrThrow())) {
      ByteReader key(cursor->key());
      if (const int64_t time = ReadTime(key); time > now) {
        next_due_ = std::min(next_due_, time);
        more = false;
        break;
      }
      const auto owner = static_cast<uint32_t>(key.Varint());
      due.emplace_back(cursor->key(), Timer{owner, std::string(key.rest()), std::string(cursor->value())});
    }
    cursor.reset();
    for (const auto& [store_key, timer] : due) {
      store_.Delete(store_key).OrThrow();
      has_writes_ = true;
      fire(timer);
    }
    if (more) range.begin = due.back().first + '\0';
  }
}

}  // namespace viewkeeper
