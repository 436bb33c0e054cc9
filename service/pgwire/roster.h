#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "service/access/workers.h"
#include "service/pgwire/backend.h"

namespace viewkeeper::pgwire {

// Owns the backends of a server. Safe to use from any thread.
class Roster {
 public:
  Roster(SqlService& service, PgActivity& activity) : service_(service), activity_(activity) {}

  struct Seat {
    int32_t process_id = 0;
    Backend* backend = nullptr;  // Valid until Leave().
  };

  // Throws a Failure, as Backend does.
  Seat Join(const Login& login, Wake wake);
  // Does not wait for the backend's thread.
  void Leave(int32_t process_id);

  // Does nothing unless the key is right.
  void Cancel(CancelKey key);

  // Wakes every connection to take its leave, and waits up to `patience` for them.
  void Dismiss(std::chrono::milliseconds patience);
  bool is_dismissed() const { return is_dismissed_; }

 private:
  struct Member {
    int32_t secret = 0;
    std::shared_ptr<Backend> backend;
  };

  SqlService& service_;
  PgActivity& activity_;
  std::atomic<bool> is_dismissed_ = false;
  std::mutex mutex_;
  std::condition_variable emptied_;
  int32_t last_process_id_ = 0;
  std::map<int32_t, Member> members_;
  Workers sweeper_{1};  // Destroys the backends that have a thread to wait for.
};

}  // namespace viewkeeper::pgwire
