#include "views/maintain/feed_exchange.h"

#include <utility>

namespace viewkeeper {

void FeedExchange::Await(size_t view, const Waiter& waiter) {
  const std::lock_guard lock(mutex_);
  Waiters& waiters = waiters_[view];
  // Those who left a quiet view would otherwise pile up.
  if (waiters.insert(waiter).second) std::erase_if(waiters, [](const Waiter& other) { return other.expired(); });
}

void FeedExchange::Announce(size_t view) {
  std::unique_lock lock(mutex_);
  const Waiters waiters = std::exchange(waiters_[view], {});
  lock.unlock();
  for (const Waiter& waiter : waiters) {
    if (const auto call = waiter.lock()) (*call)();
  }
}

void FeedExchange::LeaveBookmark(const std::string& name, std::string bookmark) {
  const std::lock_guard lock(mutex_);
  bookmarks_[name] = std::move(bookmark);
}

bool FeedExchange::HasBookmarks() const {
  const std::lock_guard lock(mutex_);
  return !bookmarks_.empty();
}

std::map<std::string, std::string> FeedExchange::TakeBookmarks() {
  const std::lock_guard lock(mutex_);
  return std::exchange(bookmarks_, {});
}

}  // namespace viewkeeper
