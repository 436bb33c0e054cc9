#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "service/access/access.h"
#include "service/access/protocol.h"

namespace viewkeeper {

struct ListenerOptions {
  std::string address;   // HOST:PORT
  bool is_file = false;  // The address is a Unix socket's name instead.
  // Without them, an address that is not loopback is refused, with the hint.
  bool has_credentials = false;
  std::string_view credentials_hint;
  TlsContext tls;  // For Protocol::Then::kStartTls.
  int connections_max = 256;
  size_t input_bytes_max = 64 << 10;  // Nothing is read while this much is unconsumed.
  // For a handshake, and for a client to take one turn's output.
  std::chrono::seconds transfer_time{60};
};

// Accepts connections, and carries their bytes to and from a Protocol on a few network threads.
class Listener {
 public:
  // `is_surplus` says that connections_max are open already: the protocol should say so and close. Clients past a few
  // such get no answer at all.
  using ProtocolMaker = std::function<std::unique_ptr<Protocol>(Wake wake, bool is_surplus)>;

  // A bad address, or one that needs credentials, has sqlstate::kBadParameter.
  static Result<std::unique_ptr<Listener>> Open(const ListenerOptions& options);
  virtual ~Listener() = default;

  // `make` is called on several threads at once.
  virtual void Start(ProtocolMaker make) = 0;
  // Closes every connection and destroys its protocol, as the destructor does too, but leaves each Wake harmless.
  // So: Stop(), end the threads that hold a Wake, destroy the listener.
  virtual void Stop() = 0;

  virtual const std::string& address() const = 0;  // In numbers, with the port that was picked.
  virtual bool is_loopback() const = 0;
};

struct HostAndPort {
  std::string_view host;  // Without an IPv6 address's brackets.
  std::string_view port;  // Empty if there is none.
};

HostAndPort SplitAddress(std::string_view address);

bool IsPort(std::string_view text);

// Whether `host` is a loopback address, in numbers.
bool IsLoopbackAddress(std::string_view host);

}  // namespace viewkeeper
