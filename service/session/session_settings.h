#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/session/sql_session.h"

namespace viewkeeper {

// The settings that bear on how a statement is bound.
struct Dialect {
  Conventions conventions;
  std::vector<std::string> search_path;
  std::string key;  // Equal for dialects that bind alike.
};

// The values of all settings at one moment. Immutable once shared.
struct SettingValues {
  std::map<std::string, std::string, std::less<>> texts;  // Of those that were set, by their names in lower case.
  Dialect dialect;
  std::chrono::milliseconds statement_timeout{};
  std::chrono::microseconds max_staleness{};
  std::string after_tx;
  std::chrono::milliseconds after_tx_timeout{};
  bool snapshot_per_statement = false;
};

// A session's settings, which follow its transactions as in PostgreSQL. Faults are thrown.
class SessionSettings {
 public:
  using Visitor = absl::FunctionRef<void(std::string_view name, std::string_view value)>;

  struct Mark {
    std::shared_ptr<const SettingValues> current;
    std::shared_ptr<const SettingValues> lasting;  // Without what was set for the transaction only.
  };

  SessionSettings(const std::string& user, const Conventions& conventions, const SqlLimits& limits);

  const std::shared_ptr<const SettingValues>& current() const { return now_.current; }
  std::optional<std::string> Find(std::string_view name) const;
  std::string Get(std::string_view name) const;
  void VisitAll(Visitor visit) const;
  // Those that clients are told of, if they changed since the last call.
  void VisitChanged(Visitor visit);

  // With no value, to that of the session's start.
  void Set(std::string_view name, const std::optional<std::string>& value, bool local);
  void ResetAll() { now_ = {initial_, initial_}; }
  // Makes the present values those of the session's start.
  void KeepAsInitial() { initial_ = committed_ = now_.lasting; }

  const Mark& mark() const { return now_; }
  void RollBackTo(const Mark& mark) { now_ = mark; }
  void EndTransaction(bool commit);

 private:
  std::shared_ptr<const SettingValues> initial_;
  std::shared_ptr<const SettingValues> committed_;
  std::shared_ptr<const SettingValues> reported_;
  Mark now_;
};

// As PostgreSQL spells it, such as "TimeZone".
std::string SettingTitle(std::string_view name);

}  // namespace viewkeeper
