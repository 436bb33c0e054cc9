#pragma once

#include <sched.h>

#include <array>
#include <memory>
#include <mutex>
#include <utility>

namespace viewkeeper {

// The latest version of a value, which one thread replaces and others take for each request. Each processor has its
// own lock and reference count, since shared ones would cross between cores at every request.
template <typename T>
class Published {
 public:
  // Null before the first Set(). No thread gets an older version once any has got a newer one.
  std::shared_ptr<const T> Get() const {
    Stripe& stripe = stripes_[static_cast<unsigned>(sched_getcpu()) % kStripes];
    const std::lock_guard lock(stripe.mutex);
    if (!stripe.value && latest_) stripe.value = {std::make_shared<Holder>(latest_), latest_.get()};
    return stripe.value;
  }

  void Set(std::shared_ptr<const T> value) {
    std::array<std::shared_ptr<const T>, kStripes> older;  // Freed after the locks.
    std::array<std::unique_lock<std::mutex>, kStripes> locks;
    for (size_t i = 0; i < kStripes; ++i) {
      locks[i] = std::unique_lock(stripes_[i].mutex);
      older[i].swap(stripes_[i].value);
    }
    latest_.swap(value);
  }

 private:
  static constexpr size_t kStripes = 8;
  static constexpr size_t kCacheLineBytes = 64;

  struct alignas(kCacheLineBytes) Holder {
    explicit Holder(std::shared_ptr<const T> held) : value(std::move(held)) {}
    std::shared_ptr<const T> value;
  };

  struct alignas(kCacheLineBytes) Stripe {
    std::mutex mutex;
    std::shared_ptr<const T> value;
  };

  mutable std::array<Stripe, kStripes> stripes_;
  std::shared_ptr<const T> latest_;  // Changed under all the locks.
};

}  // namespace viewkeeper
