#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "service/access/protocol.h"
#include "service/access/workers.h"
#include "service/pgwire/conversation.h"

namespace viewkeeper::pgwire {

// A conversation, and a thread for those of its messages that a network thread must not wait for. The thread is the
// conversation's own, because a client that reads slowly keeps it waiting, and would so use up any pool.
//
// The network thread calls everything but Interrupt() and WakeUp(), which any thread may.
class Backend final : private Outbox {
 public:
  // Throws a Failure, as Conversation does.
  Backend(SqlService& service, const Login& login, CancelKey key, PgActivity& activity, Wake wake);
  ~Backend() override;  // Waits for the thread.

  // These require !is_working().
  Conversation& conversation() { return conversation_; }
  using Outbox::is_full;
  // Answers at once if that is quick, and otherwise starts working. Throws a Failure if no thread can be made.
  void Take(char type, std::string_view body);
  void MoveAnswersTo(std::string& output);

  bool is_working() const { return is_working_; }
  bool has_thread() const { return thread_ != nullptr; }
  // Moves what the thread has ready to `output`, which is empty, and notices if it has finished. Requires:
  // is_working().
  void Collect(std::string& output);

  // The client has gone, so the work is to end.
  void Abandon();
  void Interrupt() { conversation_.Interrupt(); }
  void WakeUp() const { wake_(); }

 private:
  bool Drain() override;
  void Work(char type, const std::string& body);

  const Wake wake_;
  Conversation conversation_;
  bool is_working_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string ready_;  // Rows on their way from the thread.
  bool is_running_ = false;
  bool is_abandoned_ = false;

  std::unique_ptr<Workers> thread_;
};

}  // namespace viewkeeper::pgwire
