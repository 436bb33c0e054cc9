#include "service/pgwire/conversation.h"

#include <algorithm>

#include "views/value/text.h"

namespace viewkeeper::pgwire {
namespace {

constexpr size_t kQuickMessageBytesMax = 8 << 10;
constexpr size_t kParameterBytesMax = 16 << 20;  // As values, which can be far larger than their messages.
constexpr size_t kNameBytesMax = 1 << 10;
constexpr size_t kPortalsMax = 1000;  // Beyond the session's limit: the formats of those that SQL closes linger.

// The messages that a client sends.
constexpr char kQuery = 'Q';
constexpr char kParse = 'P';
constexpr char kBind = 'B';
constexpr char kDescribe = 'D';
constexpr char kExecute = 'E';
constexpr char kClose = 'C';
constexpr char kSync = 'S';
constexpr char kFunctionCall = 'F';
// Flush asks for nothing, since output is sent whenever input runs out. The others are left over from a refused COPY.
constexpr std::string_view kPassedOver = "Hdcf";

std::string_view ReadText(MessageReader& message) {
  const std::string_view text = message.String();
  CheckEncoding(text);
  return text;
}

std::string_view ReadName(MessageReader& message) {
  const std::string_view name = ReadText(message);
  if (name.size() > kNameBytesMax) Throw("42622", "a name exceeds the limit of {} bytes", kNameBytesMax);
  return name;
}

// The subject of a Describe or a Close.
struct Target {
  explicit Target(MessageReader& message) : kind(message.Byte()), name(ReadName(message)) {
    message.End();
    if (kind != 'S' && kind != 'P') Throw(sqlstate::kProtocolViolation, "invalid message subtype {}", int{kind});
  }
  bool is_statement() const { return kind == 'S'; }

  char kind;
  std::string_view name;
};

void AppendReady(TransactionStatus state, std::string& out) {
  AppendMessage('Z', out, [&] { out.push_back(static_cast<char>(state)); });
}

}  // namespace

Conversation::Conversation(SqlService& service, const Login& login, CancelKey key, Outbox& outbox, PgActivity& activity)
    : session_(service, login.user(), key.process_id), outbox_(outbox), out_(outbox.bytes), activity_(activity) {
  for (const auto& [name, value] : login.settings()) session_.SetAtStartup(name, value).OrThrow();
  SendParameters();
  AppendMessage('K', out_, [&] {
    AppendBigEndian<4>(key.process_id, out_);
    AppendBigEndian<4>(key.secret, out_);
  });
  AppendReady(TransactionStatus::kIdle, out_);
}

void Conversation::CheckType(char type) {
  constexpr char kAnswered[] = {kBind, kDescribe, kExecute, kSync, kQuery, kParse, kClose, kFunctionCall};
  if (std::ranges::find(kAnswered, type) == std::end(kAnswered) && kPassedOver.find(type) == std::string_view::npos) {
    Throw(sqlstate::kProtocolViolation, "invalid frontend message type {}", static_cast<uint8_t>(type));
  }
}

bool Conversation::Answer(char type, std::string_view body, Pace pace) {
  if (skips_to_sync_ && type != kSync) return true;
  if (pace == Pace::kQuick && body.size() > kQuickMessageBytesMax) return false;
  try {
    const size_t answered = out_.size();
    if (Dispatch(type, MessageReader(body), pace)) return true;
    out_.resize(answered);
    return false;
  } catch (const Failure& failure) {
    Fail(type, failure.error());
    return true;
  }
}

void Conversation::RefuseOversized(char type) {
  if (skips_to_sync_ && type != kSync) return;
  Fail(type, MakeError(sqlstate::kLimitExceeded, "a message exceeds the limit of {} bytes", kMessageBytesMax)
                 .WithHint("send a shorter query, or fewer keys at a time"));
}

bool Conversation::Dispatch(char type, MessageReader message, Pace pace) {
  switch (type) {
    case kQuery:
      return OnQuery(message, pace);
    case kParse:
      return OnParse(message, pace);
    case kExecute:
      return OnExecute(message, pace);
    case kBind:
      OnBind(message);
      break;
    case kDescribe:
      OnDescribe(message);
      break;
    case kClose:
      OnClose(message);
      break;
    case kSync:
      Sync();
      break;
    case kFunctionCall:
      Throw(MakeError(sqlstate::kNotSupported, "the function call message is not supported")
                .WithHint("call the function in a SELECT"));
    default:
      break;
  }
  return true;
}

bool Conversation::OnQuery(MessageReader message, Pace pace) {
  const std::string_view query = ReadText(message);
  message.End();
  const std::span<const StatementText> statements = session_.Split(query).OrThrow();
  if (statements.empty()) {
    AppendEmptyMessage('I', out_);
  } else if (pace == Pace::kQuick && (statements.size() > 1 || !session_.IsCheapToBind(statements[0]))) {
    return false;
  }
  unnamed_formats_ = {};
  for (const StatementText& statement : statements) {
    session_.BindSimple(statement).OrThrow();
    const StatementShape& shape = *session_.DescribePortal("").OrThrow();
    if (shape.returns_rows) AppendDescription(shape, unnamed_formats_, out_);
    if (!Run("", 0, pace)) return false;
    if (pace == Pace::kPatient && outbox_.is_full() && !outbox_.Drain()) break;
  }
  Sync();
  return true;
}

bool Conversation::OnParse(MessageReader message, Pace pace) {
  const std::string_view name = ReadName(message);
  const std::string_view sql = ReadText(message);
  std::vector<Oid> declared(message.Count());
  for (Oid& oid : declared) oid = message.Int32();
  message.End();
  if (pace == Pace::kQuick && !session_.IsCheapToPrepare(sql, declared)) return false;
  session_.Prepare(name, sql, declared).OrThrow();
  AppendEmptyMessage('1', out_);
  return true;
}

void Conversation::OnBind(MessageReader message) {
  const std::string_view portal = ReadName(message);
  const std::string_view statement = ReadName(message);
  if (!portal.empty() && named_formats_.size() >= kPortalsMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "{} portals are open already", kPortalsMax).WithHint("close some"));
  }
  const StatementShape& shape = *session_.DescribeStatement(statement).OrThrow();
  ReadParameters(message, shape.parameters);
  Formats formats(message);
  message.End();
  if (shape.returns_rows && !formats.Suits(shape.columns.size())) {
    Throw(sqlstate::kProtocolViolation, "bind message has {} result formats but query has {} columns", formats.size(),
          shape.columns.size());
  }
  if (!shape.returns_rows) formats = {};
  awaits_sync_ = true;
  session_.Bind(portal, statement, parameters_).OrThrow();
  arena_.Reset();
  (portal.empty() ? unnamed_formats_ : named_formats_[std::string(portal)]) = std::move(formats);
  AppendEmptyMessage('2', out_);
}

void Conversation::ReadParameters(MessageReader& message, std::span<const ParameterType> types) {
  const Formats formats(message);
  const size_t count = message.Count();
  if (count != types.size()) {
    Throw(sqlstate::kProtocolViolation, "bind message supplies {} parameters, but the prepared statement requires {}",
          count, types.size());
  }
  if (!formats.Suits(count)) {
    Throw(sqlstate::kProtocolViolation, "bind message has {} parameter formats but {} parameters", formats.size(),
          count);
  }
  parameters_.assign(count, Value());
  for (size_t i = 0; i < count; ++i) {
    const std::optional<std::string_view> field = message.Field();
    if (!field) continue;
    try {
      parameters_[i] = ParseField(types[i].type, types[i].oid, formats[i], *field, session_.conventions(), arena_);
    } catch (const Failure& failure) {
      Throw(Error(failure.error()).At(fmt::format("parameter ${}", i + 1)));
    }
    if (arena_.bytes_reserved() > kParameterBytesMax) {
      Throw(sqlstate::kLimitExceeded, "the parameters' values exceed the limit of {} bytes", kParameterBytesMax);
    }
  }
}

void Conversation::OnDescribe(MessageReader message) {
  const Target target(message);
  if (!target.is_statement()) {
    return AppendDescription(*session_.DescribePortal(target.name).OrThrow(), FormatsOf(target.name), out_);
  }
  const StatementShape& shape = *session_.DescribeStatement(target.name).OrThrow();
  AppendMessage('t', out_, [&] {
    AppendBigEndian<2>(shape.parameters.size(), out_);
    for (const ParameterType& parameter : shape.parameters) AppendBigEndian<4>(parameter.oid, out_);
  });
  AppendDescription(shape, Formats(), out_);
}

bool Conversation::OnExecute(MessageReader message, Pace pace) {
  const std::string_view portal = ReadName(message);
  const int32_t rows_max = message.Int32();
  message.End();
  return Run(portal, std::max(rows_max, 0), pace);
}

void Conversation::OnClose(MessageReader message) {
  const Target target(message);
  if (target.is_statement()) {
    session_.CloseStatement(target.name);
  } else {
    session_.ClosePortal(target.name);
    named_formats_.erase(std::string(target.name));
  }
  AppendEmptyMessage('3', out_);
}

const Formats& Conversation::FormatsOf(std::string_view portal) const {
  static const Formats kText;  // Of a cursor that SQL declared.
  if (portal.empty()) return unnamed_formats_;
  const auto found = named_formats_.find(portal);
  return found == named_formats_.end() ? kText : found->second;
}

bool Conversation::Run(std::string_view portal, uint64_t rows_max, Pace pace) {
  RowWriter writer(session_.DescribePortal(portal).OrThrow()->columns, FormatsOf(portal), session_, outbox_,
                   pace == Pace::kPatient);
  const std::optional<Result<Completion>> outcome = pace == Pace::kPatient || session_.IsCheapToExecute(portal)
                                                        ? session_.Execute(portal, rows_max, writer)
                                                        : session_.TryToExecute(portal, rows_max, writer);
  if (!outcome) return false;
  activity_.rows += writer.rows();
  writer.status().OrThrow();
  if (!outcome->ok()) Throw(outcome->error());
  SendWarnings();
  Complete(**outcome);
  return true;
}

void Conversation::Complete(const Completion& completion) {
  if (completion.suspended) return AppendEmptyMessage('s', out_);
  const std::string_view tag = completion.tag;
  if (tag.empty()) return AppendEmptyMessage('I', out_);
  AppendMessage('C', out_, [&] { AppendString(tag, out_); });
  ++activity_.statements;
  // Rolling back to a savepoint has the same tag.
  if (tag == "COMMIT" || (tag == "ROLLBACK" && session_.transaction_state() == TransactionStatus::kIdle)) {
    EndTransaction();
  }
}

void Conversation::SendWarnings() {
  session_.ReportWarnings([&](const Error& warning) { AppendReport(Severity::kWarning, warning, out_); });
}

void Conversation::SendParameters() {
  session_.ReportParameters([&](std::string_view name, std::string_view value) {
    AppendMessage('S', out_, [&] {
      AppendString(name, out_);
      AppendString(value, out_);
    });
  });
}

void Conversation::Fail(char type, const Error& error) {
  ++activity_.errors;
  session_.Fail();
  arena_.Reset();
  SendWarnings();
  AppendReport(Severity::kError, error, out_);
  skips_to_sync_ = true;
  if (type == kQuery || type == kFunctionCall || type == kSync) Sync();
}

void Conversation::EndTransaction() {
  has_ended_transaction_ = true;
  named_formats_.clear();
}

void Conversation::Sync() {
  awaits_sync_ = false;
  skips_to_sync_ = false;
  session_.Sync();
  const TransactionStatus state = session_.transaction_state();
  if (state == TransactionStatus::kIdle) EndTransaction();
  SendParameters();
  AppendReady(state, out_);
}

}  // namespace viewkeeper::pgwire
