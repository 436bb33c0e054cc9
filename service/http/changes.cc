#include "service/http/changes.h"

#include <absl/strings/numbers.h>

#include <chrono>

#include "service/http/after_tx.h"
#include "service/http/json_writer.h"
#include "service/http/row_query.h"
#include "views/engine/feed_reader.h"
#include "views/maintain/feed_exchange.h"
#include "views/value/datetime.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kKeepAlivePeriod{10};
// An open snapshot keeps the store from giving back space.
constexpr std::chrono::minutes kSnapshotTimeMax{10};
constexpr size_t kHistoryPageBytesMax = size_t{4} << 20;
constexpr size_t kHistoryPathSegments = 4;  // v1, views, NAME, history.

void AppendRows(const FeedReader& reader, const ViewChange& change, std::string& out) {
  for (const auto& [name, row] : {std::pair{R"("before":)", change.before}, {R"(,"after":)", change.after}}) {
    out += name;
    if (row.empty()) {
      out += "null";
    } else {
      AppendJsonRow(reader.view().columns, row, reader.conventions(), out);
    }
  }
  if (change.failed) out += R"(,"error":true)";
}

// JSON has no raw line breaks, so no row's text can end its event.
void AppendChangeData(const FeedReader& reader, const ViewChange& change, std::string& out) {
  out += R"(data: {"key":)";
  if (reader.view().key) {
    AppendJsonKey(reader.view(), change.after.empty() ? change.before : change.after, reader.conventions(), out);
  } else {
    out += "null";
  }
  AppendRows(reader, change, out += ',');
  out += "}\n\n";
}

// Between two pulls it holds only an id, or a snapshot and a place in it.
class ChangeStream final : public BodyStream {
 public:
  ChangeStream(const Engine& engine, const FeedReader& reader, std::optional<FeedId> after, bool wants_rows,
               bool marks_commits)
      : engine_(engine),
        name_(reader.view().name),
        view_(reader.position()),
        after_(after),
        wants_rows_(wants_rows),
        marks_commits_(marks_commits) {}

  void Start(const Wake& wake) override { wake_ = std::make_shared<const Wake>(wake); }

  State Pull(std::string& piece) override {
    const size_t start = piece.size();
    std::string events;
    const Result<State> state = Catch([&] { return Step(events); });
    if (!state.ok()) {
      JsonWriter(piece += "event: failure\ndata: ").Fault(state.error());
      piece += "\n\n";
      return State::kDone;
    }
    piece += events;
    const Clock::time_point now = Clock::now();
    if (piece.size() == start && now >= keep_alive_at_) piece += ": keep-alive\n\n";
    if (piece.size() > start) keep_alive_at_ = now + kKeepAlivePeriod;
    return *state;
  }

 private:
  State Step(std::string& out) {
    if (snapshot_) return SendRows(*snapshot_, out);
    // Before reading, so that no commit falls between the two.
    engine_.feed_exchange().Await(view_, wake_);
    FeedReader reader = FeedReader::OpenByName(engine_.Read(), name_).OrThrow();
    if (std::exchange(view_, reader.position()) != reader.position()) return State::kMore;
    if (!after_) {
      after_ = reader.end();
      if (!after_) return State::kWaiting;
    }
    if (std::exchange(wants_rows_, false)) {
      out += "event: snapshot\ndata: {}\n\n";
      snapshot_deadline_ = Clock::now() + kSnapshotTimeMax;
      return SendRows(snapshot_.emplace(std::move(reader)), out);
    }
    if (!std::exchange(is_live_, true))
      out += fmt::format("event: live\nid: {0}\ndata: {{\"id\":\"{0}\"}}\n\n", after_->ToString());
    const auto send = [&](const FeedId& id, const ViewChange& change) {
      after_ = id;
      out.append("id: ").append(id.ToString()).push_back('\n');
      AppendChangeData(reader, change, out);
      if (marks_commits_ && id == reader.end()) out += "event: commit\ndata: {}\n\n";
      return out.size() < kPieceBytes;
    };
    reader.ReadChanges(*after_, send).OrThrow();
    return after_ == reader.end() ? State::kWaiting : State::kMore;
  }

  State SendRows(FeedReader& snapshot, std::string& out) {
    if (Clock::now() > snapshot_deadline_) {
      Throw(MakeError(FeedReader::kExpired, "the snapshot was not read within {} minutes", kSnapshotTimeMax.count())
                .WithHint("start again, and store the events before working on them"));
    }
    const auto send = [&](RowView row) {
      const size_t start = out.size();
      AppendChangeData(snapshot, {.after = row}, out);
      return out.size() - start;
    };
    snapshot.ReadRows(rows_, send).OrThrow();
    if (rows_.is_done) snapshot_.reset();
    return State::kMore;
  }

  const Engine& engine_;
  const std::string name_;
  size_t view_;  // Its position when last read.
  std::optional<FeedId> after_;
  bool wants_rows_;
  const bool marks_commits_;
  bool is_live_ = false;
  std::optional<FeedReader> snapshot_;
  FeedReader::RowCursor rows_;
  Clock::time_point snapshot_deadline_;
  Clock::time_point keep_alive_at_;
  std::shared_ptr<const Wake> wake_;
};

FeedReader OpenFeed(const ApiCall& call) {
  ViewReader reader = call.Read();
  const size_t view = call.View(reader);
  Result<FeedReader> feed = FeedReader::Open(std::move(reader), view);
  if (!feed.ok()) throw HttpFailure{500, feed.error()};
  return std::move(*feed);
}

[[noreturn]] void RefuseParameter(const Target::Parameter& parameter, std::string hint) {
  Throw(MakeError(sqlstate::kBadParameter, "{} is not understood here", parameter.raw).WithHint(std::move(hint)));
}

struct HistoryQuery {
  VersionRequest versions;
  uint64_t limit = kPageRowsDefault;
};

HistoryQuery ParseHistoryQuery(const Target& target) {
  HistoryQuery query;
  for (const Target::Parameter& parameter : target.parameters) {
    uint64_t number = 0;
    const bool is_number = absl::SimpleAtoi(parameter.value, &number);
    if (parameter.name == "order" && (parameter.value == "asc" || parameter.value == "desc")) {
      query.versions.direction = parameter.value == "asc" ? Direction::kForward : Direction::kBackward;
    } else if (parameter.name == "limit" && is_number && number > 0 && number <= kPageRowsMax) {
      query.limit = number;
    } else if (parameter.name == "after" && is_number) {
      query.versions.after = number;
    } else if (!IsAfterTxParameter(parameter)) {
      RefuseParameter(parameter,
                      fmt::format("history takes order=asc or desc, limit=1 to {}, and after=VERSION", kPageRowsMax));
    }
  }
  return query;
}

void AppendVersion(const FeedReader& reader, uint64_t number, const VersionCause& cause, const ViewChange& change,
                   std::string& out) {
  constexpr std::string_view kCauses[] = {"transaction", "snapshot", "clock"};
  const bool has_transaction = cause.kind == VersionCause::Kind::kTransaction;
  out += fmt::format(R"({{"version":{},"cause":"{}","transaction":{},"time":)", number,
                     kCauses[static_cast<size_t>(cause.kind)],
                     has_transaction ? std::to_string(cause.transaction) : "null");
  AppendJson(Type::Of(TypeId::kTimestampTz), Value::Int(cause.time_us - kMicros1970To2000), reader.conventions(), out);
  AppendRows(reader, change, out += ',');
  out += '}';
}

}  // namespace

HttpResponse Changes(const ApiCall& call) {
  const std::string hint = "write from=snapshot, from=now, or from=ID with the id of an event";
  std::string_view from = "snapshot";
  bool marks_commits = false;
  for (const Target::Parameter& parameter : call.target.parameters) {
    if (parameter.name == "from") {
      from = parameter.value;
    } else if (parameter.raw == "commits=true") {
      marks_commits = true;
    } else {
      RefuseParameter(parameter, hint + ", and perhaps commits=true");
    }
  }
  // A client that reconnects asks for the same URL.
  if (const std::string_view last = call.request.Header("last-event-id"); !last.empty()) from = last;

  const FeedReader reader = OpenFeed(call);
  if (!reader.is_on()) {
    return ErrorResponse(404, MakeError(sqlstate::kWrongState, "the change feed is off")
                                  .WithHint("start viewkeeper with a --feed-time above 0"));
  }
  std::optional<FeedId> after;
  if (from == "now") {
    after = reader.end();
  } else if (from != "snapshot") {
    after = FeedId::Parse(from);
    if (!after) Throw(MakeError(sqlstate::kBadParameter, "{} is not an id of a change feed", from).WithHint(hint));
    if (const Status known = reader.Check(*after); !known.ok()) return ErrorResponse(410, known.error());
  }
  return {.content_type = "text/event-stream",
          .headers = {{"X-Accel-Buffering", "no"}},  // Or nginx would hold events back.
          .stream = std::make_unique<ChangeStream>(call.site.engine, reader, after, from == "snapshot", marks_commits)};
}

HttpResponse RowHistory(const ApiCall& call) {
  FeedReader reader = OpenFeed(call);
  const ViewInfo& info = reader.view();
  if (!reader.has_history()) {
    return ErrorResponse(404, MakeError(sqlstate::kWrongState, "view {} keeps no history", info.name)
                                  .WithHint(fmt::format("start viewkeeper with --history {}=7d", info.name)));
  }
  Arena arena;
  const auto segments = std::span(call.target.segments).subspan(kHistoryPathSegments);
  const bool has_one_row = segments.empty() && info.key && info.key->empty();
  const std::vector<Value> key =
      has_one_row ? std::vector<Value>() : ParseKey(info, segments, reader.conventions(), arena);
  const HistoryQuery query = ParseHistoryQuery(call.target);

  HttpResponse response{.body = "["};
  uint64_t shown = 0;
  uint64_t last = 0;
  const auto show = [&](uint64_t number, const VersionCause& cause, const ViewChange& change) {
    if (shown == query.limit || response.body.size() >= kHistoryPageBytesMax) {
      const bool is_forward = query.versions.direction == Direction::kForward;
      response.headers.emplace_back(
          "Link", fmt::format(R"(<{}?order={}&limit={}&after={}>; rel="next")", EscapeUrl(call.target.path),
                              is_forward ? "asc" : "desc", query.limit, last));
      return false;
    }
    if (shown++ > 0) response.body += ",\n ";
    last = number;
    AppendVersion(reader, number, cause, change, response.body);
    return true;
  };
  if (const Status read = reader.ReadVersions(key, query.versions, show); !read.ok())
    return ErrorResponse(500, read.error());
  response.body += "]\n";
  return response;
}

}  // namespace viewkeeper
