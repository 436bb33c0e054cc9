#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "views/base/error.h"

struct ssl_ctx_st;

namespace viewkeeper {

// Text that must reach no log, metric or page, so nothing formats it.
class Secret {
 public:
  explicit Secret(std::string text) : text_(std::move(text)) {}

  // The time that it takes does not depend on how much of `guess` is right.
  bool Matches(std::string_view guess) const;
  const std::string& Reveal() const { return text_; }

 private:
  std::string text_;
};

// A server's certificate and key, for TLS 1.2 and later.
using TlsContext = std::shared_ptr<ssl_ctx_st>;

// Both are PEM. The server's own certificate comes first in `chain`.
Result<TlsContext> MakeTlsContext(std::string_view chain, const Secret& key);

// Who may read the views. A server whose secret is absent asks for none, and so listens only on loopback.
struct Access {
  std::optional<Secret> token;  // For HTTP.
  std::string user;             // For the PostgreSQL protocol, if there is a password.
  std::optional<Secret> password;
  TlsContext tls;  // Null if there is no certificate.
};

}  // namespace viewkeeper
