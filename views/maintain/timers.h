#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>

#include "views/plan/clock.h"
#include "views/table/group_cache.h"

namespace viewkeeper {

// Says when the clock alone will change a stage's key, or expire a row. A timer that has become needless is not
// removed: it fires, and recomputing finds nothing new.
//
//   space | time, 8 bytes, order-preserving | varint owner | key  ->  payload
class Timers {
 public:
  struct Timer {
    uint32_t owner = 0;
    std::string key;
    std::string payload;
  };

  explicit Timers(Store& store);

  // `time` is a timestamptz after the clock, or kNever for none.
  void Set(int64_t time, uint32_t owner, std::string_view key, std::string_view payload) {
    if (time != kNever) Add(time, owner, key, payload);
  }

  // Removes and hands over the timers due by `now`.
  void Fire(int64_t now, absl::FunctionRef<void(const Timer&)> fire);

  int64_t next_due() const { return next_due_; }
  bool has_writes() const { return has_writes_; }
  void NoteCommit() {
    earliest_unflushed_ = kNever;
    has_writes_ = false;
  }

 private:
  void Add(int64_t time, uint32_t owner, std::string_view key, std::string_view payload);

  Store& store_;
  int64_t next_due_ = kNever;  // No timer is earlier.
  int64_t earliest_unflushed_ = kNever;
  bool has_writes_ = false;
};

}  // namespace viewkeeper
