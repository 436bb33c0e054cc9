#include "service/session/execution.h"

#include <array>
#include <thread>

#include "views/base/attempt.h"
#include "views/expr/kernel.h"
#include "views/value/array.h"

namespace viewkeeper {
namespace {

Execution& ExecutionOf(const Call& call) { return static_cast<Execution&>(EnvironmentOf(call.context)); }
SessionSettings& SettingsOf(const Call& call) { return ExecutionOf(call).session().settings; }

std::optional<std::string> CurrentSetting(Text name, bool missing_ok, const Call& call) {
  return missing_ok ? SettingsOf(call).Find(name) : SettingsOf(call).Get(name);
}

std::string SetConfig(Text name, Text value, bool local, const Call& call) {
  Attempt::GiveUpIfRunning();
  SettingsOf(call).Set(name, std::string(value), local);
  return SettingsOf(call).Get(name);
}

Value CurrentSchemas(bool with_implicit, const Call& call) {
  const std::vector<std::string>& path = SettingsOf(call).current()->dialect.search_path;
  std::vector<Value> schemas;
  if (with_implicit && std::ranges::count(path, "pg_catalog") == 0) schemas.push_back(Value::Bytes("pg_catalog"));
  for (const std::string& name : path) {
    if (name == "public" || name == "pg_catalog" || name == "information_schema") schemas.push_back(Value::Bytes(name));
  }
  return MakeArray(schemas, call.arena());
}

int BackendPid(const Call& call) { return ExecutionOf(call).session().process_id; }

Text Sleep(double seconds, const Call& call) {
  Attempt::GiveUpIfRunning();
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (std::chrono::duration<double>(Clock::now() - start).count() < seconds) {
    ExecutionOf(call).guard().CheckTime();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return "";
}

Value NoSuchObject(Text kind, Text name) {
  Throw(kind == "relation" ? sqlstate::kUndefinedTable : sqlstate::kUndefinedObject, "{} \"{}\" does not exist", kind,
        name);
}

}  // namespace

Execution::Execution(SessionContext& session, StatementPtr statement, RowView parameters,
                     std::shared_ptr<Snapshot> snapshot, int64_t now)
    : session_(session),
      settings_(session.settings.current()),
      statement_(std::move(statement)),
      parameters_(parameters),
      snapshot_(std::move(snapshot)),
      now_(now),
      guard_(session.service.memory, session.interrupted) {}

void Execution::Run(absl::FunctionRef<bool(RowView)> visit) {
  const sql::Command& command = statement_->command;
  bool wanted = true;
  const auto give = [&](const auto&... texts) { wanted = wanted && visit(std::array{Value::Bytes(texts)...}); };
  if (command.kind == sql::Command::Kind::kExplain) {
    for (const std::string& line : ExplainSelect(statement_->catalog->relations, statement_->plan)) give(line);
  } else if (command.kind != sql::Command::Kind::kShow) {
    RunSelect(statement_->plan, parameters_, *this, visit);
  } else if (command.name.empty()) {
    session_.settings.VisitAll([&](std::string_view name, std::string_view value) { give(name, value, ""); });
  } else {
    give(session_.settings.Get(command.name));
  }
}

void Execution::ReadTable(uint32_t relation, ViewReader::RowVisitor visit) {
  Attempt::GiveUpIfRunning();  // All its rows are made, however few are wanted.
  statement_->catalog->ReadTable(relation, session_.settings, visit);
}

std::vector<Function> SessionFunctions() {
  return {{"current_setting", true, KernelOf<CurrentSetting>},
          {"set_config", true, KernelOf<SetConfig>},
          {"current_schemas", true, KernelOf<CurrentSchemas>},
          {"pg_backend_pid", true, KernelOf<BackendPid>},
          {"pg_sleep", true, KernelOf<Sleep>},
          {"no such object", true, KernelOf<NoSuchObject>}};
}

}  // namespace viewkeeper
