#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "service/metrics/pg_activity.h"
#include "service/pgwire/login.h"
#include "service/pgwire/message.h"
#include "service/pgwire/row_writer.h"
#include "service/session/sql_session.h"

namespace viewkeeper::pgwire {

// Answers the messages of a client that has logged in. It knows no socket, thread or clock. One thread at a time, but
// for Interrupt() and Abandon().
class Conversation {
 public:
  static constexpr size_t kMessageBytesMax = 2 << 20;

  enum class Pace : uint8_t {
    kQuick,    // Only what takes microseconds.
    kPatient,  // Anything, with SqlSession::kSqlStackBytes of stack.
  };

  // Greets the client in `outbox`, which must outlive this. Throws a Failure if a setting of the login is refused.
  Conversation(SqlService& service, const Login& login, CancelKey key, Outbox& outbox, PgActivity& activity);

  // Throws a Failure unless Answer() takes messages of this type.
  static void CheckType(char type);

  // Returns false, having answered nothing, if the message needs Pace::kPatient.
  bool Answer(char type, std::string_view body, Pace pace);
  // In place of Answer(), for a message past kMessageBytesMax.
  void RefuseOversized(char type);

  void Interrupt() { session_.Interrupt(); }
  void Abandon() { session_.Abandon(); }

  // Whether a snapshot may be held: by a transaction block, or by messages that still lack their Sync.
  bool is_in_transaction() const { return awaits_sync_ || session_.transaction_state() != TransactionStatus::kIdle; }
  // Whether one has ended since the last call, though the next may have begun.
  bool TakeTransactionEnd() { return std::exchange(has_ended_transaction_, false); }

 private:
  bool Dispatch(char type, MessageReader message, Pace pace);
  bool OnQuery(MessageReader message, Pace pace);
  bool OnParse(MessageReader message, Pace pace);
  void OnBind(MessageReader message);
  void OnDescribe(MessageReader message);
  bool OnExecute(MessageReader message, Pace pace);
  void OnClose(MessageReader message);

  void ReadParameters(MessageReader& message, std::span<const ParameterType> types);
  const Formats& FormatsOf(std::string_view portal) const;
  bool Run(std::string_view portal, uint64_t rows_max, Pace pace);
  void Complete(const Completion& completion);
  void SendWarnings();
  void Fail(char type, const Error& error);
  void EndTransaction();
  void Sync();
  void SendParameters();

  SqlSession session_;
  Outbox& outbox_;
  std::string& out_;
  PgActivity& activity_;
  bool awaits_sync_ = false;
  bool skips_to_sync_ = false;
  bool has_ended_transaction_ = false;
  Formats unnamed_formats_;
  std::map<std::string, Formats, std::less<>> named_formats_;
  Arena arena_;
  std::vector<Value> parameters_;
};

}  // namespace viewkeeper::pgwire
