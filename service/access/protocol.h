#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace viewkeeper {

// Asks for another turn. Any thread may call it, at any time until the listener is destroyed, even after the client
// has gone. A call is never lost, though several may give one turn.
using Wake = std::function<void()>;

// One client's conversation, as bytes in and bytes out. Each turn runs on a network thread, not always the same one,
// which it shares with others and so must never keep waiting. It is destroyed when the client goes, breaks a limit or
// is closed.
class Protocol {
 public:
  // What happens once the output has been sent.
  enum class Then : uint8_t {
    kWait,      // For more input, a Wake, or the end of the patience.
    kAgain,     // Another turn, after the other clients have had theirs.
    kStartTls,  // A handshake, and then a turn. Input that is left unread closes the connection instead.
    kClose,
  };

  struct Step {
    Then then = Then::kWait;
    size_t consumed = 0;  // The rest of the input is shown again.
    // With kWait: a turn comes after this long, give or take a second, if nothing else brings one.
    std::chrono::seconds patience{60};
  };

  virtual ~Protocol() = default;

  // Called on connecting, and then as Step says. `output` is empty, and no turn comes until all of it has been sent,
  // so a slow client holds back only its own protocol. A turn may come with nothing new: see the clock for timeouts.
  virtual Step Turn(std::string_view input, std::string& output) = 0;
};

}  // namespace viewkeeper
