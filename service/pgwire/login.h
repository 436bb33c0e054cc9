#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "service/access/access.h"
#include "service/pgwire/message.h"
#include "service/pgwire/scram.h"

namespace viewkeeper::pgwire {

// What every login is checked against.
struct LoginRules {
  explicit LoginRules(const Access& access);

  std::string user;
  std::optional<ScramVerifier> verifier;  // Without one, any user is let in.
  bool has_tls = false;                   // Then it must be used.
  std::string channel_binding;
};

// What a client needs to cancel its statement from another connection.
struct CancelKey {
  int32_t process_id = 0;
  int32_t secret = 0;
};

// A connection from its first byte until the client has shown who it is.
class Login {
 public:
  static constexpr size_t kMessageBytesMax = 10'000;

  enum class Outcome : uint8_t {
    kIncomplete,  // No whole message has come.
    kContinue,
    kStartTls,
    kCancel,  // The client came only to present cancel_key().
    kAccepted,
  };

  explicit Login(const LoginRules& rules) : rules_(rules) {}

  // Takes one message off `input`. A refusal is a Failure, which ends the connection.
  Outcome Advance(std::string_view& input, std::string& out);

  CancelKey cancel_key() const { return cancel_key_; }
  const std::string& user() const { return user_; }
  const std::vector<std::pair<std::string, std::string>>& settings() const { return settings_; }

 private:
  enum class Awaiting : uint8_t { kStartup, kClientFirst, kClientFinal };

  Outcome OnRequest(MessageReader message, std::string& out);
  Outcome OnStartup(int32_t version, MessageReader message, std::string& out);
  Outcome OnClientFirst(MessageReader message, std::string& out);
  Outcome OnClientFinal(std::string_view body, std::string& out);
  Outcome Accept(std::string& out) const;
  void ReadOptions(std::string_view options);

  const LoginRules& rules_;
  Awaiting awaiting_ = Awaiting::kStartup;
  bool asked_for_tls_ = false;
  bool asked_for_gss_ = false;
  std::unique_ptr<ScramExchange> scram_;
  CancelKey cancel_key_;
  std::string user_;
  std::string database_;
  std::vector<std::pair<std::string, std::string>> settings_;
};

}  // namespace viewkeeper::pgwire
