#include "service/shard/shard_gateway.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "service/http/after_tx.h"
#include "service/http/api.h"
#include "service/http/rows.h"
#include "service/http/skipped_routes.h"
#include "service/metrics/freshness.h"
#include "service/metrics/scrape.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

constexpr int kMisdirected = 421;
constexpr std::string_view kAskEach = "for one partition's part, put /partitions/N before the path";

// Takes PartitionPath() off the front.
std::optional<int32_t> TakePartition(std::string_view& target) {
  std::string_view rest = target;
  if (!Consume(rest, "/partitions/")) return std::nullopt;
  int32_t partition = 0;
  const char* end = rest.data() + rest.size();
  const std::from_chars_result read = std::from_chars(rest.data(), end, partition);
  if (read.ec != std::errc() || partition < 0 || read.ptr == end || *read.ptr != '/') return std::nullopt;
  target = {read.ptr, end};
  return partition;
}

// What follows /v1/views/NAME, or "" for any other path.
std::string_view ActionOf(const Target& target) {
  const bool is_of_view = target.path.starts_with("/v1/views/") && target.segments.size() >= kRowsPathSegments;
  return is_of_view ? target.segments[kRowsPathSegments - 1].raw : "";
}

bool HasKey(const Target& target) { return target.segments.size() > kRowsPathSegments; }

bool HasFault(const HttpResponse& response, int status, std::string_view code) {
  return response.status == status && response.body.starts_with(fmt::format(R"({{"code":"{}")", code));
}

// A server that does not know the path at all must not pass for one that has no such row.
bool LacksPartition(const HttpResponse& response) {
  return response.status == kMisdirected || HasFault(response, 503, kNotServed) ||
         HasFault(response, 404, sqlstate::kUndefinedObject);
}

Error NotServedHere(int32_t partition, Error why) {
  why.message = fmt::format("this instance does not serve partition {}: {}", partition, why.message);
  return why;
}

HttpResponse RefusalAsPartial(std::string_view what, std::string_view cure = {}) {
  return ErrorResponse(400, MakeError(sqlstate::kNotSupported, "the views are sharded, and {}", what)
                                .WithHint(fmt::format("{}{}", cure, kAskEach)));
}

std::shared_ptr<OpenShard> Served(const Placement& placement, int32_t partition) {
  std::shared_ptr<OpenShard> shard = placement.Open(partition);
  return shard && !shard->WhyNotServed() ? shard : nullptr;
}

const HttpHeader* FindHeader(const HttpResponse& response, std::string_view name) {
  const auto found = std::ranges::find(response.headers, name, &HttpHeader::first);
  return found == response.headers.end() ? nullptr : &*found;
}

double LagOf(const HttpResponse& response) {
  const HttpHeader* header = FindHeader(response, kFreshnessHeader);
  std::string_view text = header != nullptr ? std::string_view(header->second) : "";
  double lag = INFINITY;
  if (Consume(text, "lag=")) std::from_chars(text.data(), text.data() + text.size(), lag);
  return lag;
}

}  // namespace

bool ShardGateway::IsOpen(std::string_view target) const {
  TakePartition(target);
  return (FindRoute(target).traits & Route::kOpen) != 0;
}

HttpResponse ShardGateway::Answer(const HttpRequest& request) const {
  const std::shared_ptr<const Placement> placement = member_.placement();
  std::string_view rest = request.target;
  const std::optional<int32_t> partition = TakePartition(rest);
  const bool is_read = (FindRoute(rest).traits & Route::kWaits) != 0;
  if (is_read && TransactionWaitOf(rest, [] {})) {
    Throw(MakeError(sqlstate::kNotSupported,
                    "a shard sees only part of each source transaction, so it cannot wait for one")
              .WithHint("use max_staleness, or an instance that is not sharded"));
  }
  if (!partition && !rest.starts_with("/v1/views/")) return AnswerForInstance(*placement, request);
  if (std::optional<Error> why = placement->partitions() == 0 ? placement->not_ready : std::nullopt) {
    why->sqlstate = kNotServed;
    return Readiness(why, request);
  }
  if (!partition) return AnswerForView(*placement, request);
  HttpRequest inner = request;
  inner.target = rest;
  return AnswerForPartition(*placement, *partition, std::move(inner));
}

HttpResponse ShardGateway::AnswerForInstance(const Placement& placement, const HttpRequest& request) const {
  const std::string_view path = ParseTarget(request.target).path;
  if (path == "/healthz") return Alive();
  if (path == "/readyz") return Readiness(placement.not_ready, request);
  if (path == "/v1/views" || path == "/v1/views/")
    return {.resume = [this] { return HttpResponse{.body = MemberJson(*member_.placement(), router_)}; }};
  if (path == "/metrics") {
    return {.resume = [this] {
      return HttpResponse{.content_type = kMetricsContentType, .body = MemberMetrics(*member_.placement(), forwards_)};
    }};
  }
  if (path == "/" && !placement.shards.empty())
    return {.status = 302, .headers = {{"Location", PartitionPath(placement.shards.begin()->first).substr(1) + "/"}}};
  if (path == "/v1/openapi.json" && placement.partitions() > 0) return AskAny(placement, request);
  if (FindRoute(path).pattern.empty()) return NothingAtPath();
  return RefusalAsPartial("each partition has its own answer to this");
}

HttpResponse ShardGateway::AnswerForPartition(const Placement& placement, int32_t partition,
                                              HttpRequest request) const {
  if (partition >= placement.partitions()) return NothingAtPath();
  const Target target = ParseTarget(request.target);
  const std::string_view action = ActionOf(target);
  const std::shared_ptr<OpenShard> shard = placement.Open(partition);
  const bool needs_rows =
      !action.empty() || target.path == "/v1/backup" || target.path == "/readyz" || target.path == kOwnedPath;
  if (!shard || (needs_rows && shard->WhyNotServed())) {
    const Error why = placement.WhyNotServed(partition).value_or(MakeError(kNotServed, "it has only just been loaded"));
    const bool is_elsewhere = !placement.shards.contains(partition) && !placement.Owns(partition);
    HttpResponse refusal = Readiness(NotServedHere(partition, why), request);
    if (is_elsewhere) refusal.status = kMisdirected;
    return refusal;
  }
  if (target.path == kOwnedPath) {
    if (!placement.Owns(partition)) return ErrorResponse(kMisdirected, MakeError(kNotServed, "it belongs to another"));
    return Readiness(shard->monitor.WhyNotReady(*shard->engine->status()), request);
  }
  if (action == "rows" && HasKey(target) && router_.ViewOf(target).shards.is_divided) {
    const std::optional<int32_t> right = router_.PartitionOfKey(router_.ViewOf(target), target, placement.partitions());
    if (right && right != partition)
      return ErrorResponse(kMisdirected, MakeError(kNotServed, "this key is in partition {}", *right));
  }
  return local_.Answer(shard, std::move(request), PartitionPath(partition));
}

HttpResponse ShardGateway::AnswerForView(const Placement& placement, const HttpRequest& request) const {
  const Target target = ParseTarget(request.target);
  const std::string_view action = ActionOf(target);
  if (action.empty() || FindRoute(request.target).pattern.empty()) return AnswerForInstance(placement, request);
  const ReadRouter::RoutedView& view = router_.ViewOf(target);
  if (action == "plan" || (!view.shards.is_divided && (action == "rows" || action == "errors")))
    return AskAny(placement, request);
  if (action == "rows" && !HasKey(target)) return {.resume = [this, request] { return AnswerList(request); }};
  if (view.shards.is_divided && HasKey(target)) {
    if (const std::optional<int32_t> partition = router_.PartitionOfKey(view, target, placement.partitions()))
      return Ask(placement, *partition, request);
    if (action == "rows") return {.resume = [this, request] { return AskEachForRow(request); }, .awaits_peer = true};
  }
  return RefusalAsPartial(fmt::format("each partition keeps its own {} of view {}", action, view.info.name));
}

HttpResponse ShardGateway::AnswerList(const HttpRequest& request) const {
  const std::shared_ptr<const Placement> placement = member_.placement();
  const Target target = ParseTarget(request.target);
  const ReadRouter::RoutedView& view = router_.ViewOf(target);
  if (const std::optional<int32_t> partition = router_.PartitionOfList(view, target, placement->partitions()))
    return Ask(*placement, *partition, request);
  std::string filters;
  for (const std::set<uint32_t>& columns : view.shards.root_columns) {
    if (columns.empty()) return RefusalAsPartial("this list has rows in every partition");
    filters += fmt::format("{}{}=eq.VALUE", filters.empty() ? "" : "&", view.info.columns[*columns.begin()].name);
  }
  return RefusalAsPartial("this list may have rows in every partition", fmt::format("add {}; or, ", filters));
}

HttpResponse ShardGateway::Ask(const Placement& placement, int32_t partition, const HttpRequest& request) const {
  if (std::shared_ptr<OpenShard> shard = Served(placement, partition))
    return local_.Answer(std::move(shard), request, "");
  return {.resume = [this, partition, request] { return AskPeers(partition, request); }, .awaits_peer = true};
}

HttpResponse ShardGateway::AskAny(const Placement& placement, const HttpRequest& request) const {
  for (const auto& [partition, shard] : placement.shards) {
    if (!shard->WhyNotServed()) return Ask(placement, partition, request);
  }
  const auto ask_in_turn = [this, request, partitions = placement.partitions()] {
    HttpResponse response = AskPeers(0, request);
    for (int32_t partition = 1; partition < partitions && HasFault(response, 503, kNotServed); ++partition)
      response = AskPeers(partition, request);
    return response;
  };
  return {.resume = ask_in_turn, .awaits_peer = true};
}

// While a partition moves, its former owner still serves it. The owner is asked again last, in case it has taken over
// between the two questions.
HttpResponse ShardGateway::AskPeers(int32_t partition, const HttpRequest& request) const {
  const std::shared_ptr<const Placement> placement = member_.placement();
  const std::string prefix = PartitionPath(partition);
  const std::string& owner = placement->OwnerOf(partition);
  std::vector<std::string> peers = placement->PeersFor(partition);
  if (peers.size() > 1 && peers.front() == owner) peers.push_back(owner);
  Error why = placement->WhyNotServed(partition).value_or(Error());
  for (const std::string& peer : peers) {
    Result<HttpResponse> response = peers_.Forward(peer, prefix + request.target, request);
    if (!response.ok() || LacksPartition(*response)) {
      if (peer == owner)
        why = response.ok() ? MakeError(kNotServed, "its owner {} has not loaded it", peer) : response.error();
      continue;
    }
    ++forwards_.answered;
    for (auto& [name, value] : response->headers) {
      if (name == "Link" && value.starts_with("<" + prefix)) value.erase(1, prefix.size());
    }
    return std::move(*response);
  }
  if (std::shared_ptr<OpenShard> shard = Served(*member_.placement(), partition))
    return local_.Answer(std::move(shard), request, "");
  ++forwards_.unserved;
  HttpResponse refusal = ErrorResponse(
      503, MakeError(kNotServed, "no instance serves partition {} now: {}", partition, why.message)
               .WithHint(why.hint.empty() ? "try again shortly; the owner's /v1/views says more" : why.hint));
  refusal.headers.emplace_back("Retry-After", "1");
  return refusal;
}

// The row does not exist only if every partition says so, and that is as fresh as the stalest of them.
HttpResponse ShardGateway::AskEachForRow(const HttpRequest& request) const {
  const std::shared_ptr<const Placement> placement = member_.placement();
  std::vector<int32_t> partitions(static_cast<size_t>(placement->partitions()));
  std::iota(partitions.begin(), partitions.end(), 0);
  std::ranges::stable_partition(partitions, [&](int32_t partition) { return placement->shards.contains(partition); });
  std::optional<HttpResponse> absence;
  std::optional<HttpResponse> fault;
  bool is_unverified = false;
  for (const int32_t partition : partitions) {
    HttpResponse response = Ask(*placement, partition, request);
    if (response.resume) response = response.resume();
    if (response.status < 400) return response;
    is_unverified |= FindHeader(response, kUnverifiedHeader) != nullptr;
    if (!HasFault(response, 404, kNoData)) {
      if (!fault) fault = std::move(response);
    } else if (!absence || LagOf(response) > LagOf(*absence)) {
      absence = std::move(response);
    }
  }
  HttpResponse& response = fault ? *fault : *absence;
  if (is_unverified && FindHeader(response, kUnverifiedHeader) == nullptr)
    response.headers.emplace_back(kUnverifiedHeader, "true");
  return std::move(response);
}

}  // namespace viewkeeper
