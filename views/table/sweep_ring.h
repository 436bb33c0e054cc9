#pragma once

#include <deque>
#include <memory>
#include <utility>

#include "views/base/prefetch.h"

namespace viewkeeper {

inline constexpr size_t kSweepsPerTurn = 64;

// Pointers to cached things, in the order in which they come up for eviction. Every ring takes equally many sweeps for
// a turn, so its items age at the same pace however many it has.
template <typename Pointer>
class SweepRing {
 public:
  size_t size() const { return items_.size(); }
  void Add(Pointer item) { items_.push_back(std::move(item)); }
  void Remove(const Pointer& item) { std::erase(items_, item); }

  // Goes on through the ring, and drops the items for which `keep` is false. `prepare` sees most a little earlier.
  void Sweep(auto&& prepare, auto&& keep) {
    constexpr size_t kAhead = 12;
    for (owed_ += items_.size(); owed_ >= kSweepsPerTurn && !items_.empty(); owed_ -= kSweepsPerTurn) {
      if (items_.size() > 2 * kAhead) {
        PrefetchLine(std::to_address(items_[2 * kAhead]));
        prepare(*items_[kAhead]);
      }
      if (keep(*items_.front())) items_.push_back(std::move(items_.front()));
      items_.pop_front();
    }
  }

 private:
  std::deque<Pointer> items_;
  size_t owed_ = 0;
};

}  // namespace viewkeeper
