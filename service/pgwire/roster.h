#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "service/pgwire/backend.h"

namespace viewkeeper::pgwire {

// Owns the backends of a server. Safe to use from any thread.
class Roster {
 public:
  Roster(SqlService& service, int connections_max, PgActivity& activity)
      : service_(service), backends_max_(2 * connections_max), activity_(activity) {}
  ~Roster();  // Waits for the backends' threads. Requires: every member has left.

  struct Seat {
    int32_t process_id = 0;
    Backend* backend = nullptr;  // Valid until Leave().
  };

  // Throws a Failure, as Backend does, or if too many backends are alive.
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

  void Destroy(Backend* backend);

  SqlService& service_;
  const int backends_max_;  // With those whose clients have left, but whose threads are still winding up.
  PgActivity& activity_;
  std::atomic<bool> is_dismissed_ = false;
  std::mutex mutex_;
  std::condition_variable thinned_;
  int backends_ = 0;
  int32_t last_process_id_ = 0;
  std::map<int32_t, Member> members_;
};

}  // namespace viewkeeper::pgwire
