#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "service/access/access.h"

// The server's side of SCRAM-SHA-256 (RFC 5802 and 7677), with tls-server-end-point channel binding (RFC 5929).
namespace viewkeeper::pgwire {

inline constexpr std::string_view kScram = "SCRAM-SHA-256";
inline constexpr std::string_view kScramPlus = "SCRAM-SHA-256-PLUS";

// Fit for salts, nonces and keys.
std::string RandomBytes(size_t count);
std::string RandomNonce();

// A password that is not UTF-8, or that RFC 4013 prohibits, stays as it is, as it does in PostgreSQL's clients.
std::string SaslPrepare(const std::string& password);

// The hash of the certificate. Empty if its signature names no hash, as with Ed25519.
std::string ChannelBindingOf(const TlsContext& tls);

// What checks a password. Making one is slow on purpose, so that it is done once.
struct ScramVerifier {
  ScramVerifier(const Secret& password, std::string salt_bytes);

  std::string salt;
  std::string stored_key;
  std::string server_key;
};

// One attempt to log in. A message that breaks the rules throws a Failure.
class ScramExchange {
 public:
  // `binding` is empty unless kScramPlus was offered. It and `verifier` must outlive this.
  ScramExchange(const ScramVerifier& verifier, std::string_view binding) : verifier_(verifier), binding_(binding) {}

  // Returns the server-first message.
  std::string Challenge(std::string_view mechanism, std::string_view client_first, std::string_view server_nonce);
  // Returns the server-final message, or nothing if the password is wrong.
  std::optional<std::string> Verify(std::string_view client_final) const;

 private:
  const ScramVerifier& verifier_;
  std::string_view binding_;
  std::string expected_channel_;
  std::string nonce_;
  std::string transcript_;
};

}  // namespace viewkeeper::pgwire
