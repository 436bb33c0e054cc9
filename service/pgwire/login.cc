#include "service/pgwire/login.h"

#include <algorithm>

#include "service/session/sql_session.h"
#include "views/value/text.h"

namespace viewkeeper::pgwire {
namespace {

constexpr int32_t kVersion3 = 3 << 16;
constexpr int32_t kCancelRequest = 1234 << 16 | 5678;
constexpr int32_t kSslRequest = 1234 << 16 | 5679;
constexpr int32_t kGssRequest = 1234 << 16 | 5680;
constexpr size_t kSaltBytes = 16;

enum class Authentication : uint8_t { kOk = 0, kSasl = 10, kSaslContinue = 11, kSaslFinal = 12 };

void AppendAuthentication(Authentication step, std::string_view data, std::string& out) {
  AppendMessage('R', out, [&] {
    AppendBigEndian<4>(static_cast<uint8_t>(step), out);
    out += data;
  });
}

void AppendNegotiation(const std::vector<std::string_view>& unknown_extensions, std::string& out) {
  AppendMessage('v', out, [&] {
    AppendBigEndian<4>(kVersion3, out);
    AppendBigEndian<4>(unknown_extensions.size(), out);
    for (const std::string_view name : unknown_extensions) AppendString(name, out);
  });
}

// Words end at white space, unless a backslash comes before it.
std::string TakeWord(std::string_view& rest) {
  while (!rest.empty() && IsSpace(rest.front())) rest.remove_prefix(1);
  std::string word;
  for (; !rest.empty() && !IsSpace(rest.front()); rest.remove_prefix(1)) {
    if (rest.size() > 1) Consume(rest, "\\");
    word.push_back(rest.front());
  }
  return word;
}

}  // namespace

LoginRules::LoginRules(const Access& access) : user(access.user), has_tls(access.tls != nullptr) {
  if (access.password) verifier.emplace(*access.password, RandomBytes(kSaltBytes));
  if (has_tls) channel_binding = ChannelBindingOf(access.tls);
}

Login::Outcome Login::Advance(std::string_view& input, std::string& out) {
  const size_t head = awaiting_ == Awaiting::kStartup ? kLengthBytes : kHeadBytes;
  if (input.size() < head) return Outcome::kIncomplete;
  if (head == kHeadBytes && input[0] != 'p') Throw(sqlstate::kProtocolViolation, "expected a SASL response");
  const size_t size = BodySize(input.substr(head - kLengthBytes));
  if (size > kMessageBytesMax) {
    Throw(MakeError(sqlstate::kProtocolViolation, "a message before login exceeds {} bytes", kMessageBytesMax)
              .WithHint("this port speaks PostgreSQL's protocol; HTTP is on another"));
  }
  if (input.size() < head + size) return Outcome::kIncomplete;
  const std::string_view body = input.substr(head, size);
  input.remove_prefix(head + size);
  if (awaiting_ == Awaiting::kStartup) return OnRequest(MessageReader(body), out);
  return awaiting_ == Awaiting::kClientFirst ? OnClientFirst(MessageReader(body), out) : OnClientFinal(body, out);
}

Login::Outcome Login::OnRequest(MessageReader message, std::string& out) {
  const int32_t code = message.Int32();
  if (code == kCancelRequest) {  // Needs no TLS: most clients send it in the clear, whatever the session uses.
    cancel_key_ = {.process_id = message.Int32(), .secret = message.Int32()};
    return Outcome::kCancel;
  }
  if (code == kSslRequest && !std::exchange(asked_for_tls_, true)) {
    out.push_back(rules_.has_tls ? 'S' : 'N');
    return rules_.has_tls ? Outcome::kStartTls : Outcome::kContinue;
  }
  if (code == kGssRequest && !std::exchange(asked_for_gss_, true)) {
    out.push_back('N');
    return Outcome::kContinue;
  }
  if (code >> 16 != kVersion3 >> 16) {
    Throw(sqlstate::kNotSupported, "unsupported frontend protocol {}.{}: server supports 3.0", code >> 16,
          code & UINT16_MAX);
  }
  if (rules_.has_tls && !asked_for_tls_) {
    Throw(MakeError(sqlstate::kNotAuthorized, "this server accepts only TLS connections")
              .WithHint("connect with sslmode=verify-full or sslmode=require"));
  }
  return OnStartup(code, message, out);
}

Login::Outcome Login::OnStartup(int32_t version, MessageReader message, std::string& out) {
  std::vector<std::string_view> extensions;
  for (std::string_view name = message.String(); !name.empty(); name = message.String()) {
    const std::string_view value = message.String();
    CheckEncoding(name);
    CheckEncoding(value);
    if (name == "user") {
      user_ = value;
    } else if (name == "database") {
      database_ = value;
    } else if (name == "options") {
      ReadOptions(value);
    } else if (name.starts_with("_pq_.")) {
      extensions.push_back(name);
    } else if (name != "replication") {
      settings_.emplace_back(name, value);
    } else if (value != "false" && value != "off" && value != "no" && value != "0") {
      Throw(sqlstate::kNotSupported, "replication connections are not supported");
    }
  }
  message.End();
  if (user_.empty()) Throw(sqlstate::kNotAuthorized, "no PostgreSQL user name specified in startup packet");
  if (database_.empty()) database_ = user_;
  if (version != kVersion3 || !extensions.empty()) AppendNegotiation(extensions, out);
  if (!rules_.verifier) return Accept(out);

  std::string mechanisms;
  if (!rules_.channel_binding.empty()) AppendString(kScramPlus, mechanisms);
  AppendString(kScram, mechanisms);
  AppendString("", mechanisms);
  AppendAuthentication(Authentication::kSasl, mechanisms, out);
  scram_ = std::make_unique<ScramExchange>(*rules_.verifier, rules_.channel_binding);
  awaiting_ = Awaiting::kClientFirst;
  return Outcome::kContinue;
}

void Login::ReadOptions(std::string_view options) {
  for (std::string word = TakeWord(options); !word.empty(); word = TakeWord(options)) {
    if (word == "-c") word += TakeWord(options);
    const size_t equals = word.find('=');
    if ((!word.starts_with("-c") && !word.starts_with("--")) || equals == std::string::npos) {
      Throw(
          MakeError(sqlstate::kSyntaxError, "invalid connection option \"{}\"", word).WithHint("write -c NAME=VALUE"));
    }
    std::string name = word.substr(2, equals - 2);
    std::ranges::replace(name, '-', '_');
    settings_.emplace_back(std::move(name), word.substr(equals + 1));
  }
}

Login::Outcome Login::OnClientFirst(MessageReader message, std::string& out) {
  const std::string_view mechanism = message.String();
  const std::string_view client_first = message.Field().value_or("");
  message.End();
  AppendAuthentication(Authentication::kSaslContinue, scram_->Challenge(mechanism, client_first, RandomNonce()), out);
  awaiting_ = Awaiting::kClientFinal;
  return Outcome::kContinue;
}

Login::Outcome Login::OnClientFinal(std::string_view body, std::string& out) {
  // A wrong user fails at the same step and in the same words as a wrong password, so neither can be probed alone.
  const std::optional<std::string> server_final = scram_->Verify(body);
  if (!server_final || user_ != rules_.user) Throw("28P01", "password authentication failed for user \"{}\"", user_);
  AppendAuthentication(Authentication::kSaslFinal, *server_final, out);
  return Accept(out);
}

Login::Outcome Login::Accept(std::string& out) const {
  AppendAuthentication(Authentication::kOk, "", out);
  if (database_ != kDatabaseName) {
    Throw(MakeError("3D000", "database \"{}\" does not exist", database_)
              .WithHint(fmt::format("the only database here is \"{}\"", kDatabaseName)));
  }
  return Outcome::kAccepted;
}

}  // namespace viewkeeper::pgwire
