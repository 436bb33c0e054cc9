#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "service/session/execution.h"

namespace viewkeeper {

// A statement whose rows are taken a few at a time. The operators push their rows, so it waits between batches on a
// thread of its own. That thread and the caller's take turns, and never run at once.
class RowStream {
 public:
  // Throws if too many are open.
  explicit RowStream(std::unique_ptr<Execution> execution);
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;
  ~RowStream();

  StatementGuard& guard() { return execution_->guard(); }

  // Visits up to `count` more rows, and says whether there may be others. Throws what the statement or `visit` does.
  bool Take(uint64_t count, ViewReader::RowVisitor visit);

 private:
  void Produce();
  // Gives the turn to the other thread, and waits for it to come back.
  void Switch(bool to_producer);

  std::unique_ptr<Execution> execution_;
  std::mutex mutex_;
  std::condition_variable turn_changed_;
  bool producing_ = false;

  uint64_t wanted_ = 0;  // Rows that the batch still lacks. Resuming with none ends the statement.
  std::string batch_;    // Sized rows.
  std::optional<Status> outcome_;
  std::thread thread_;
};

}  // namespace viewkeeper
