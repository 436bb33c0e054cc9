#include "service/shard/peers.h"

#include <algorithm>

#include "service/http/rows.h"
#include "service/http/skipped_routes.h"
#include "service/http/target.h"
#include "service/metrics/freshness.h"
#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::seconds kPatience{2};

struct KeptForResponse {
  explicit KeptForResponse(const Allowance& allowance) : bytes(allowance) {}

  Allowance::Lease bytes;
  std::string content_type;
};

}  // namespace

std::string PartitionPath(int32_t partition) { return fmt::format("/partitions/{}", partition); }

Status Peers::CheckUsable(const std::string& peer) const {
  if (!peer.starts_with(scheme_))
    return MakeError(sqlstate::kIo, "the member {} has no address that starts with {}", peer, scheme_);
  const std::lock_guard lock(mutex_);
  return silent_.contains(peer) ? Status(silent_.at(peer)) : Status();
}

HttpGet Peers::RequestTo(const std::string& peer, const std::string& target) const {
  HttpGet request{.url = peer + EscapeUrl(target), .ca_file = ca_file_, .patience = kPatience};
  if (token_) request.headers.push_back("Authorization: Bearer " + token_->Reveal());
  return request;
}

// The cause would show the key that was asked for to those who ask for others.
void Peers::NoteSilence(const std::string& peer, const Error& cause) {
  const std::string why = cause.message.substr(std::min(cause.message.find(": "), cause.message.size()));
  const Error silence = MakeError(sqlstate::kIo, "{} does not answer{}", peer, why);
  const std::lock_guard lock(mutex_);
  if (silent_.emplace(peer, silence).second) LogText(LogLevel::kWarning, silence.message);
}

Result<HttpResponse> Peers::Forward(const std::string& peer, const std::string& target, const HttpRequest& request) {
  RETURN_IF_ERROR(CheckUsable(peer));
  HttpGet get = RequestTo(peer, target);
  if (std::string_view(target).substr(0, target.find('?')).ends_with("/rows")) get.patience += kPageTime;
  for (const std::string_view name : {"accept", "if-none-match"}) {
    if (const std::string_view value = request.Header(name); !value.empty())
      get.headers.push_back(fmt::format("{}: {}", name, value));
  }
  get.wanted_headers = {
      "Content-Type", "ETag", "Link", "Vary", std::string(kFreshnessHeader), std::string(kUnverifiedHeader)};
  const auto kept = std::make_shared<KeptForResponse>(body_bytes_);
  HttpResponse response{.lease = kept};
  Result<HttpReply> reply = Fetch(get, [&](std::string_view bytes) {
    if (response.body.append(bytes).size() > kBodyBytesMax) {
      Throw(MakeError(sqlstate::kLimitExceeded, "the answer has over {} MiB, and is not forwarded", kBodyBytesMax >> 20)
                .WithHint("ask for less, or ask " + peer));
    }
    if (response.body.size() <= kSmallPageBytes || kept->bytes.GrowTo(response.body.size())) return;
    Throw(MakeError(sqlstate::kOutOfResources, "too many large answers are being forwarded")
              .WithHint("try again shortly"));
  });
  if (!reply.ok() && reply.error().sqlstate != sqlstate::kIo)
    return ErrorResponse(reply.error().sqlstate == sqlstate::kLimitExceeded ? 502 : 503, reply.error());
  if (!reply.ok()) {
    NoteSilence(peer, reply.error());
    return reply.error();
  }
  if (reply->status == 401) return MakeError(sqlstate::kNotAuthorized, "{} refuses this instance's token", peer);
  response.status = reply->status;
  response.body += reply->refusal;
  response.headers = std::move(reply->headers);
  if (!response.headers.empty() && response.headers.front().first == "Content-Type") {
    response.content_type = kept->content_type = std::move(response.headers.front().second);
    response.headers.erase(response.headers.begin());
  }
  return response;
}

bool Peers::Grants(const std::string& peer, const std::string& target) {
  if (!CheckUsable(peer).ok()) return false;
  const Result<HttpReply> reply =
      Fetch(RequestTo(peer, target), [](std::string_view) { Throw(sqlstate::kCancelled, "the body has begun"); });
  if (reply.ok()) return reply->status == 200;
  if (reply.error().sqlstate == sqlstate::kCancelled) return true;
  NoteSilence(peer, reply.error());
  return false;
}

void Peers::Recheck(const std::vector<std::string>& members) {
  std::unique_lock lock(mutex_);
  std::erase_if(silent_, [&](const auto& entry) { return std::ranges::count(members, entry.first) == 0; });
  const std::map<std::string, Error> silent = silent_;
  lock.unlock();
  for (const auto& [peer, cause] : silent) {
    if (!Fetch(RequestTo(peer, "/healthz"), [](std::string_view) {}).ok()) continue;
    Log(LogLevel::kInfo, "{} answers again", peer);
    const std::lock_guard again(mutex_);
    silent_.erase(peer);
  }
}

}  // namespace viewkeeper
