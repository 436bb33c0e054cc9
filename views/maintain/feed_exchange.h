#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace viewkeeper {

// Where the writer and those who follow the feed leave word for each other. Safe to use from any thread.
class FeedExchange {
 public:
  using Waiter = std::weak_ptr<const std::function<void()>>;

  // The waiter is called once, on the writer's thread, after the next commit that begins or extends the view's feed.
  // It must return at once.
  void Await(size_t view, const Waiter& waiter);
  void Announce(size_t view);

  // A follower's own note of how far it is. The next commit stores it.
  void LeaveBookmark(const std::string& name, std::string bookmark);
  bool HasBookmarks() const;
  std::map<std::string, std::string> TakeBookmarks();

 private:
  using Waiters = std::set<Waiter, std::owner_less<>>;

  mutable std::mutex mutex_;
  std::map<size_t, Waiters> waiters_;
  std::map<std::string, std::string> bookmarks_;
};

}  // namespace viewkeeper
