#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "service/access/protocol.h"
#include "views/base/error.h"

namespace viewkeeper {

using HttpHeader = std::pair<std::string, std::string>;

// A GET or a HEAD. The server refuses other methods.
struct HttpRequest {
  std::string target;               // The path and query, as sent.
  std::vector<HttpHeader> headers;  // The names are in lower case.
  std::chrono::steady_clock::time_point arrived;
  bool is_authorized = false;  // Only an open route sees false.

  std::string_view Header(std::string_view lower_case_name) const;  // Empty if there is none.
};

// A body that is made piece by piece, as the client takes it. It is used by one worker thread at a time, so it may
// read the store, but must not wait for anything else. It is destroyed, on any thread, when the client goes.
class BodyStream {
 public:
  enum class State : uint8_t {
    kMore,     // Pull again once this piece has been sent.
    kWaiting,  // Pull again after a Wake, or else in about a second.
    kDone,
    kBroken,  // Send this piece and cut the connection, so that the client cannot take the body for whole.
  };

  static constexpr size_t kPieceBytes = 64 << 10;  // About as much as one Pull() should give.

  virtual ~BodyStream() = default;

  // Called once, before the first Pull(). Drop `wake` in the destructor.
  virtual void Start(const Wake& /*wake*/) {}
  // Appends the next piece, which may be empty.
  virtual State Pull(std::string& piece) = 0;
};

struct HttpResponse {
  int status = 200;
  std::string_view content_type = "application/json";
  std::string body;
  std::vector<HttpHeader> headers;
  std::unique_ptr<BodyStream> stream;  // Follows `body`.
  // If set, this is no response yet. It is called in its place, after the other requests have had a worker.
  std::function<HttpResponse()> resume;
  bool awaits_peer = false;     // `resume` waits for the network, so it runs on a thread that is kept for that.
  std::shared_ptr<void> lease;  // Kept until the body has been sent.
};

HttpResponse ErrorResponse(int status, const Error& error);

}  // namespace viewkeeper
