#include "service/access/workers.h"

#include <unistd.h>

#include <tuple>

namespace viewkeeper {
namespace {

// About a third of an ordinary thread's share. Less would starve scans whenever a backlog is being applied.
constexpr int kNiceness = 5;

}  // namespace

void LowerThreadPriority() { std::ignore = nice(kNiceness); }  // On Linux, this thread's alone.

Workers::Workers(int threads) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

void Workers::Stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Workers::Post(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  posted_.notify_one();
}

void Workers::Work() {
  LowerThreadPriority();
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [&] { return is_stopping_ || !jobs_.empty(); });
    if (is_stopping_) return;
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
  }
}

}  // namespace viewkeeper
