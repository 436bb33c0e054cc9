#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "service/access/protocol.h"
#include "service/pgwire/conversation.h"

namespace viewkeeper::pgwire {

// A conversation, and a thread for those of its messages that a network thread must not wait for. The thread is the
// conversation's own, because a client that reads slowly keeps it waiting, and would so use up any pool. It
// shares the ownership of the backend, so that nobody has to wait for it, and ends when it has been idle for a while.
//
// The network thread calls everything but Interrupt() and WakeUp(), which any thread may.
class Backend final : private Outbox, public std::enable_shared_from_this<Backend> {
 public:
  // Throws a Failure, as Conversation does.
  Backend(SqlService& service, const Login& login, CancelKey key, PgActivity& activity, Wake wake);

  // These require !is_working().
  Conversation& conversation() { return conversation_; }
  using Outbox::is_full;
  // Answers at once if that is quick, and otherwise starts working. Throws a Failure if no thread can be made.
  void Take(char type, std::string_view body);
  void MoveAnswersTo(std::string& output);

  bool is_working() const { return is_working_; }
  // Moves what the thread has ready to `output`, which is empty, and notices if it has finished. Requires:
  // is_working().
  void Collect(std::string& output);

  // The client has gone, so the work is to end.
  void Abandon();
  void Interrupt() { conversation_.Interrupt(); }
  void WakeUp() const { wake_(); }

 private:
  struct Job {
    char type;
    std::string body;
  };

  bool Drain() override;
  void Work();

  const Wake wake_;
  Conversation conversation_;
  bool is_working_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string ready_;       // Rows on their way from the thread.
  std::optional<Job> job_;  // Until it is done.
  bool has_thread_ = false;
  bool is_abandoned_ = false;
};

}  // namespace viewkeeper::pgwire
