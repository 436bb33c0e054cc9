#include "service/http/conversation.h"

#include <absl/strings/ascii.h>

#include <atomic>

#include "service/access/listener.h"
#include "service/http/after_tx.h"
#include "service/http/api.h"
#include "service/http/request_reader.h"
#include "service/http/response_head.h"

namespace viewkeeper {
namespace {

using std::chrono::seconds;
using Clock = std::chrono::steady_clock;

constexpr std::string_view kBearer = "bearer ";
constexpr size_t kAttemptedUrlBytesMax = 4 << 10;  // No clock is read while it is parsed.
constexpr seconds kIdlePullPeriod{1};
constexpr seconds kIdleCheckPeriod{10};

// A request that a worker answers. The network thread looks at the rest only while `is_working` is false.
struct Job {
  HttpRequest request;
  HttpResponse response;
  BodyStream::State state = BodyStream::State::kMore;  // After the piece in response.body.
  std::atomic<bool> is_working = false;
  std::atomic<bool> is_abandoned = false;
};

bool NamesLoopback(std::string_view host_header, const std::string& given_name) {
  const std::string_view host = SplitAddress(host_header).host;
  if (host == given_name || host.empty()) return true;
  const std::string name = absl::AsciiStrToLower(std::string(host));
  return name == "localhost" || name == given_name || IsLoopbackAddress(name);
}

bool Bears(const HttpRequest& request, const Secret& token) {
  const std::string_view value = request.Header("authorization");
  return absl::AsciiStrToLower(std::string(value.substr(0, kBearer.size()))) == kBearer &&
         token.Matches(value.substr(std::min(value.find_first_not_of(' ', kBearer.size()), value.size())));
}

void Resume(Job& job) { job.response = Guarded(job.response.resume); }

// Runs `work` on a worker, and then whatever it leaves to resume, each time from the back of the queue.
void Assign(const Venue& venue, std::shared_ptr<Job> job, Wake wake, std::function<void(Job&)> work) {
  job->is_working = true;
  Workers& workers = job->response.awaits_peer ? *venue.peer_workers : venue.workers;
  workers.Post([&venue, job = std::move(job), wake = std::move(wake), work = std::move(work)] {
    if (job->is_abandoned) return;
    work(*job);
    if (job->response.resume) return Assign(venue, job, wake, Resume);
    job->is_working = false;
    wake();
  });
}

class Conversation final : public Protocol {
 public:
  Conversation(const Venue& venue, Wake wake, bool is_surplus)
      : venue_(venue), wake_(std::move(wake)), is_surplus_(is_surplus), needs_tls_(venue.uses_tls) {}

  ~Conversation() override {
    if (job_) job_->is_abandoned = true;
  }

  Step Turn(std::string_view input, std::string& output) override {
    lease_.reset();
    if (std::exchange(needs_tls_, false)) return {Then::kStartTls};
    if (job_ && job_->is_working) return {};
    if (job_) return {.then = is_streaming_ ? Stream(output) : FinishJob(output), .patience = kIdlePullPeriod};
    if (wait_) return {.then = Await(output), .patience = kIdlePullPeriod};
    std::string_view rest = input;
    Then then = Then::kWait;
    try {
      then = Receive(rest, output);
    } catch (const HttpFailure& failure) {
      framing_.keeps_alive = false;
      then = Send(ErrorResponse(failure.status, failure.error), output);
    }
    // With nothing more to read and nothing to release, a further turn would be idle.
    if (then == Then::kAgain && rest.empty() && !lease_) then = Then::kWait;
    return {then, input.size() - rest.size(), wait_ ? kIdlePullPeriod : kIdleCheckPeriod};
  }

 private:
  Then Receive(std::string_view& input, std::string& output) {
    if (is_surplus_) {
      throw HttpFailure{503,
                        MakeError(sqlstate::kTooManyConnections, "{} connections are open already", kHttpConnectionsMax)
                            .WithHint("reuse connections, and close idle ones")};
    }
    const Clock::time_point now = venue_.now();
    if (!reader_.Read(input, request_, framing_))
      return now - idle_since_ > kRequestArrivalTime ? Then::kClose : Then::kWait;
    request_.arrived = idle_since_ = now;
    if (venue_.gateway != nullptr) return AskGateway(output);
    const Route& route = FindRoute(request_.target);
    Admit((route.traits & Route::kOpen) != 0);
    if ((route.traits & Route::kWaits) != 0) {
      const Status parsed = Catch([&] { wait_ = TransactionWaitOf(request_.target, wake_); });
      if (!parsed.ok()) return Send(ErrorResponse(400, parsed.error()), output);
    }
    return wait_ ? Await(output) : Dispatch(route, output);
  }

  Then AskGateway(std::string& output) {
    Admit(venue_.gateway->IsOpen(request_.target));
    HttpResponse response = Guarded([&] { return venue_.gateway->Answer(request_); });
    if (!response.resume) return Send(std::move(response), output);
    job_ = std::make_shared<Job>();
    job_->response = std::move(response);
    Assign(venue_, job_, wake_, Resume);
    return Then::kWait;
  }

  Then Await(std::string& output) {
    const Result<bool> is_applied = wait_->Check(venue_.site->engine, venue_.site->monitor);
    if (is_applied.ok() && !*is_applied) return Then::kWait;
    wait_.reset();
    request_.arrived = idle_since_ = venue_.now();
    return is_applied.ok() ? Dispatch(FindRoute(request_.target), output)
                           : Send(WaitFailure(is_applied.error()), output);
  }

  Then Dispatch(const Route& route, std::string& output) {
    if ((route.traits & Route::kQuick) != 0) return Send(Answer(route, *venue_.site, request_), output);
    if ((route.traits & Route::kOftenQuick) != 0 && request_.target.size() <= kAttemptedUrlBytesMax) {
      HttpResponse response;
      if (attempts_.Try([&] { response = Answer(route, *venue_.site, request_); }))
        return Send(std::move(response), output);
    }
    job_ = std::make_shared<Job>();
    job_->request = std::exchange(request_, {});
    Assign(venue_, job_, wake_,
           [&route, &site = *venue_.site](Job& job) { job.response = Answer(route, site, job.request); });
    return Then::kWait;
  }

  void Admit(bool is_open) {
    // A web page can point its own host name at loopback, but cannot choose the Host header.
    if (venue_.loopback_name && !NamesLoopback(request_.Header("host"), *venue_.loopback_name)) {
      throw HttpFailure{403,
                        MakeError(sqlstate::kProtocolViolation, "the Host header does not name this loopback address")
                            .WithHint("use 127.0.0.1 or localhost; to serve other names, change --listen")};
    }
    request_.is_authorized = !venue_.token || Bears(request_, *venue_.token);
    if (!request_.is_authorized && !is_open) {
      throw HttpFailure{401, MakeError(sqlstate::kNotAuthorized, "the bearer token is missing or wrong")
                                 .WithHint("send the header `Authorization: Bearer TOKEN`")};
    }
  }

  Then Send(HttpResponse response, std::string& output) {
    AppendResponseHead(response, framing_, output);
    if (!framing_.is_head) output += response.body;
    lease_ = std::move(response.lease);
    return AfterSending();
  }

  Then AfterSending() const { return framing_.keeps_alive ? Then::kAgain : Then::kClose; }

  Then FinishJob(std::string& output) {
    idle_since_ = venue_.now();
    HttpResponse& response = job_->response;
    if (!response.stream || framing_.is_head) return Send(std::move(std::exchange(job_, nullptr)->response), output);
    framing_.keeps_alive &= !framing_.is_http_1_0;
    AppendResponseHead(response, framing_, output);
    is_streaming_ = true;
    response.stream->Start([is_woken = is_woken_, wake = wake_] {
      *is_woken = true;
      wake();
    });
    return Stream(output);
  }

  // Sends the piece that is ready. Only in the turn after, when it has gone, is the next one asked for.
  Then Stream(std::string& output) {
    using State = BodyStream::State;
    if (std::string& piece = job_->response.body; !piece.empty()) {
      if (!framing_.is_http_1_0) output += fmt::format("{:x}\r\n", piece.size());
      output += std::exchange(piece, {});
      if (!framing_.is_http_1_0) output += "\r\n";
    }
    if (!output.empty()) return Then::kAgain;
    if (job_->state == State::kBroken) return Then::kClose;
    if (job_->state == State::kDone) {
      if (!framing_.is_http_1_0) output += "0\r\n\r\n";
      job_.reset();
      is_streaming_ = false;
      idle_since_ = venue_.now();
      return AfterSending();
    }
    const Clock::time_point now = venue_.now();
    if (is_woken_->exchange(false) || job_->state == State::kMore || now - pulled_ >= kIdlePullPeriod) {
      pulled_ = now;
      Assign(venue_, job_, wake_, [](Job& job) { job.state = job.response.stream->Pull(job.response.body); });
    }
    return Then::kWait;
  }

  const Venue& venue_;
  const Wake wake_;
  const bool is_surplus_;
  bool needs_tls_;
  RequestReader reader_;
  HttpRequest request_;
  Framing framing_;
  Attempts attempts_{venue_.attempt_time};
  Clock::time_point idle_since_ = venue_.now();
  std::shared_ptr<void> lease_;  // Of the response that is being sent.

  std::unique_ptr<TransactionWait> wait_;  // Of the request that has been read.
  std::shared_ptr<Job> job_;
  bool is_streaming_ = false;
  Clock::time_point pulled_;
  const std::shared_ptr<std::atomic<bool>> is_woken_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace

std::unique_ptr<Protocol> MakeConversation(const Venue& venue, Wake wake, bool is_surplus) {
  return std::make_unique<Conversation>(venue, std::move(wake), is_surplus);
}

}  // namespace viewkeeper
