#include "service/shard/local_answer.h"

#include "service/http/api.h"

namespace viewkeeper {
namespace {

// What a handler's unfinished work refers to.
struct Visit {
  std::shared_ptr<OpenShard> shard;
  Site site;
  HttpRequest request;
  std::string link_prefix;
};

// In these two the visit comes first, so that it is destroyed last.
struct Resumption {
  std::shared_ptr<Visit> visit;
  std::function<HttpResponse()> resume;

  HttpResponse operator()() const;
};

class ShardStream final : public BodyStream {
 public:
  ShardStream(std::shared_ptr<Visit> visit, std::unique_ptr<BodyStream> stream)
      : visit_(std::move(visit)), stream_(std::move(stream)) {}

  void Start(const Wake& wake) override { stream_->Start(wake); }
  State Pull(std::string& piece) override { return visit_->shard->is_closing ? State::kBroken : stream_->Pull(piece); }

 private:
  const std::shared_ptr<Visit> visit_;
  const std::unique_ptr<BodyStream> stream_;
};

HttpResponse Tied(const std::shared_ptr<Visit>& visit, HttpResponse response) {
  if (response.resume) response.resume = Resumption{visit, std::move(response.resume)};
  if (response.stream) response.stream = std::make_unique<ShardStream>(visit, std::move(response.stream));
  for (auto& [name, value] : response.headers) {
    if (name == "Link") value.insert(1, visit->link_prefix);
  }
  return response;
}

HttpResponse Resumption::operator()() const { return Tied(visit, resume()); }

}  // namespace

HttpResponse LocalAnswers::Answer(std::shared_ptr<OpenShard> shard, HttpRequest request,
                                  std::string link_prefix) const {
  const Route& route = FindRoute(request.target);
  Site site{*shard->engine, shard->monitor, backup_kind_, asks_for_token_, allowances_};
  const auto visit =
      std::make_shared<Visit>(Visit{std::move(shard), std::move(site), std::move(request), std::move(link_prefix)});
  const auto answer = [&route, &visit = *visit] { return viewkeeper::Answer(route, visit.site, visit.request); };
  return Tied(visit, (route.traits & Route::kQuick) != 0 ? answer() : HttpResponse{.resume = answer});
}

}  // namespace viewkeeper
