#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace viewkeeper {

// Gives the calling thread the priority of a worker.
void LowerThreadPriority();

// Threads for the reads that are too long for a network thread. They have a low priority, so that ingestion and
// reads by key get the processors first. The queue has no limit of its own: give each connection one job at a time.
class Workers {
 public:
  explicit Workers(int threads);
  ~Workers() { Stop(); }

  // Waits for the jobs that are running. No other starts, though more may be posted.
  void Stop();

  void Post(std::function<void()> job);  // Jobs start in order. Any thread.

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> jobs_;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace viewkeeper
