#include "service/http/rows.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <xxhash.h>

#include "service/http/api.h"
#include "service/http/listing.h"
#include "service/metrics/freshness.h"
#include "views/base/attempt.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

constexpr size_t kUsualRowBytes = 511;
constexpr std::string_view kLinesTypes[] = {"application/x-ndjson", "application/jsonl"};

// Requires: `status` was taken before the rows' snapshot.
HttpHeader Freshness(const Site& site, const StoreStatus& status) {
  return {std::string(kFreshnessHeader), FreshnessHeaderValue(MeasureLag(status, site.monitor))};
}

std::optional<HttpResponse> RefusalIfStale(const Site& site, const StoreStatus& status, const ReadOptions& options) {
  const Status fresh = options.max_staleness ? RequireFresh(status, site.monitor, *options.max_staleness) : Status();
  if (fresh.ok()) return std::nullopt;
  HttpResponse refusal = ErrorResponse(503, fresh.error());
  refusal.headers.push_back(Freshness(site, status));
  return refusal;
}

void Require(bool is_granted, std::string_view what) {
  if (is_granted) return;
  throw HttpFailure{503, MakeError(sqlstate::kOutOfResources, "too many {} are under way", what)
                             .WithHint("try again shortly, or ask for fewer rows")};
}

// The tag is a hash of the content, so it outlasts commits that leave the rows alone, and all replicas agree on it.
void AddTag(std::string_view if_none_match, std::string_view link, HttpResponse& response) {
  XXH64_canonical_t hash;
  XXH64_canonicalFromHash(&hash, XXH3_64bits_withSeed(response.body.data(), response.body.size(),
                                                      link.empty() ? 0 : XXH3_64bits(link.data(), link.size())));
  std::string tag = "\"";
  AppendHex({reinterpret_cast<const char*>(hash.digest), sizeof(hash.digest)}, tag);
  tag.push_back('"');
  if (if_none_match == "*" || if_none_match.find(tag) != std::string_view::npos) {
    response.status = 304;
    response.body.clear();
  }
  response.headers.emplace_back("ETag", std::move(tag));
}

// The media type for JSON lines, if the client wants that more than JSON.
std::optional<std::string_view> WantedLinesType(std::string_view accept) {
  std::optional<std::string_view> wanted;
  double best = 0;
  for (const auto item : absl::StrSplit(absl::AsciiStrToLower(std::string(accept)), ',')) {
    const std::string type(absl::StripAsciiWhitespace(item.substr(0, item.find(';'))));
    double weight = 1;
    if (const size_t q = item.find("q="); q != item.npos && !absl::SimpleAtod(item.substr(q + 2), &weight)) continue;
    const auto* const lines = std::ranges::find(kLinesTypes, type);
    if (weight <= best || (lines == std::end(kLinesTypes) && type != "application/json")) continue;
    best = weight;
    wanted = lines == std::end(kLinesTypes) ? std::nullopt : std::optional(*lines);
  }
  return wanted;
}

// A list on its way to a client, as a page or as lines.
struct ListRead {
  ListRead(const ApiCall& call, ViewReader reader, size_t view, const Listing::Terms& terms)
      : site(call.site),
        listing(std::move(reader), view, call.target.parameters, terms),
        slot(site.allowances.long_reads),
        weight(1 + call.request.target.size() / kUrlBytesForEachLongRead) {}

  void KeepSnapshot() {
    Attempt::GiveUpIfRunning();
    Require(slot.GrowTo(weight), "long reads");
  }

  const Site& site;
  Listing listing;
  Allowance::Lease slot;
  const size_t weight;
};

class Lines final : public BodyStream {
 public:
  explicit Lines(std::shared_ptr<ListRead> read) : read_(std::move(read)) {}

  State Pull(std::string& piece) override {
    HttpResponse refusal = Guarded([&] { return read_->listing.ReadSlice(piece, kPieceBytes), HttpResponse(); });
    if (refusal.status == 200) return read_->listing.is_done() ? State::kDone : State::kMore;
    read_.reset();
    piece.resize(piece.rfind('\n') + 1);
    refusal.body.pop_back();
    piece += fmt::format("{{\"@error\":{}}}\n", refusal.body);
    return State::kBroken;
  }

 private:
  std::shared_ptr<ListRead> read_;
};

// The first slice is read before the status is sent, so that most faults have their own.
HttpResponse StartLines(std::shared_ptr<ListRead> read, HttpResponse response) {
  read->listing.ReadSlice(response.body, BodyStream::kPieceBytes);
  if (read->listing.is_done()) return response;
  read->KeepSnapshot();
  response.stream = std::make_unique<Lines>(std::move(read));
  return response;
}

struct Page {
  std::shared_ptr<ListRead> read;
  std::shared_ptr<const StoreStatus> status;
  std::string next_url;
  std::string if_none_match;
  std::shared_ptr<Allowance::Lease> bytes;
  std::string body = "[";
};

HttpResponse FillPage(const std::shared_ptr<Page>& page) {
  Listing& listing = page->read->listing;
  listing.ReadSlice(page->body, kPageBytesMax);
  // A single row may be larger than the whole allowance.
  const bool is_large = page->body.size() > kSmallPageBytes;
  if (is_large) Require(page->bytes->GrowTo(std::min(page->body.size(), kAllPagesBytesMax / 2)), "large pages");
  if (!listing.is_done() && page->body.size() < kPageBytesMax) {
    page->read->KeepSnapshot();
    return {.resume = [page] { return FillPage(page); }};
  }
  HttpResponse response{.body = std::move(page->body.append("]\n")),
                        .headers = {Freshness(page->read->site, *page->status), {"Vary", "Accept"}},
                        .lease = is_large ? page->bytes : nullptr};
  std::string link;
  if (listing.has_more()) {
    AppendPlace(listing.place(), page->next_url);
    link = fmt::format("<{}>; rel=\"next\"", page->next_url);
    response.headers.emplace_back("Link", link);
  }
  AddTag(page->if_none_match, link, response);
  return response;
}

}  // namespace

HttpResponse Rows(const ApiCall& call) {
  const std::optional<std::string_view> lines_type = WantedLinesType(call.request.Header("accept"));
  const Listing::Terms terms =
      lines_type ? Listing::Terms{UINT64_MAX, UINT64_MAX, "", "\n", call.request.arrived, kStreamTime}
                 : Listing::Terms{kPageRowsDefault, kPageRowsMax, ",\n ", "", call.request.arrived, kPageTime};
  std::shared_ptr<const StoreStatus> status = call.site.engine.status();
  ViewReader reader = call.Read();
  const size_t view = call.View(reader);
  auto read = std::make_shared<ListRead>(call, std::move(reader), view, terms);
  if (auto refusal = RefusalIfStale(call.site, *status, read->listing.options())) return std::move(*refusal);
  if (lines_type) {
    return StartLines(std::move(read),
                      {.content_type = *lines_type, .headers = {Freshness(call.site, *status), {"Vary", "Accept"}}});
  }
  return FillPage(
      std::make_shared<Page>(Page{.read = std::move(read),
                                  .status = std::move(status),
                                  .next_url = NextPageUrlStart(call.target),
                                  .if_none_match = std::string(call.request.Header("if-none-match")),
                                  .bytes = std::make_shared<Allowance::Lease>(call.site.allowances.page_bytes)}));
}

HttpResponse Row(const ApiCall& call) {
  const std::shared_ptr<const StoreStatus> status = call.site.engine.status();
  ViewReader reader = call.Read();
  const size_t view = call.View(reader);
  const ViewInfo& info = reader.views()[view];
  ReadOptions options{.projection = {info, reader.conventions()}};
  for (const Target::Parameter& parameter : call.target.parameters) {
    if (options.Take(parameter)) continue;
    Throw(
        MakeError(sqlstate::kBadParameter, "a read by key takes only the parameters select, max_staleness and after_tx")
            .WithHint(fmt::format("filters go on /v1/views/{}/rows", info.name)));
  }
  Arena arena;
  const std::vector<Value> key =
      ParseKey(info, std::span(call.target.segments).subspan(kRowsPathSegments), reader.conventions(), arena);
  if (auto refusal = RefusalIfStale(call.site, *status, options)) return std::move(*refusal);

  HttpResponse response;
  response.body.reserve(kUsualRowBytes);
  response.headers.reserve(2);
  Status written;
  const Result<bool> found = reader.Get(
      view, key, [&](RowView row) { written = Catch([&] { options.projection.Append(row, response.body); }); });
  written.OrThrow();
  if (!found.ok()) {
    response = ErrorResponse(500, found.error());
  } else if (!*found) {
    response = ErrorResponse(404, MakeError(kNoData, "view {} has no row with this key", info.name));
  } else {
    response.body.push_back('\n');
    AddTag(call.request.Header("if-none-match"), "", response);
  }
  response.headers.push_back(Freshness(call.site, *status));
  return response;
}

}  // namespace viewkeeper
