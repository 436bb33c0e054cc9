// What clients send: SQL, PostgreSQL's protocol and HTTP.

#include <algorithm>
#include <semaphore>

#include "service/http/api.h"
#include "service/http/request_reader.h"
#include "service/http/response_head.h"
#include "service/metrics/monitor.h"
#include "service/pgwire/connection.h"
#include "tests/fuzz/depot.h"
#include "tests/fuzz/target.h"
#include "tests/unit/pgwire/client.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper::fuzz {
namespace {

using namespace std::chrono_literals;

constexpr size_t kOutputBytesMax = 1 << 20;

// Never destroyed, since a connection's thread may outlast main().
struct Server {
  Monitor monitor;
  std::unique_ptr<SqlService> sql =
      SqlService::Open(Depot(), monitor, {.limits = {.query_memory_max = 1 << 20, .statement_timeout = 100ms}})
          .OrThrow();
  PgLimits limits{.connections_max = 100, .idle_time = 60s, .transaction_time = 60s};
  pgwire::Site open{*sql, {}, limits, monitor.pg_activity()};
  pgwire::Site guarded{*sql, {.user = "ann", .password = Secret("pencil")}, limits, monitor.pg_activity()};
  Site http{Depot(), monitor};
};

Server& TheServer() {
  static auto* const server = new Server;
  return *server;
}

// Without a time limit, a slow query cannot be told from a hang.
bool LiftsTimeLimit(std::string_view input) { return MentionsAny(input, {"statement_timeout"}); }

class TextSink : public RowSink {
 public:
  TextSink(StatementShape shape, const Conventions& conventions)
      : shape_(std::move(shape)), conventions_(conventions) {}

  bool Row(RowView row) override {
    CHECK(row.size() >= shape_.columns.size(), "a row lacks columns");
    for (size_t i = 0; i < shape_.columns.size(); ++i) {
      if (!row[i].is_null()) AppendText(shape_.columns[i].type, row[i], conventions_, text_);
    }
    return text_.size() < kOutputBytesMax;
  }

 private:
  StatementShape shape_;
  const Conventions& conventions_;
  std::string text_;
};

const Target kSelect("select", [](std::string_view input) {
  if (LiftsTimeLimit(input)) return;
  CheckEncoding(input);
  SqlSession session(*TheServer().sql, "ann", 1);
  for (const StatementText& statement : session.Split(input).OrThrow()) {
    std::ignore = Catch([&] {
      session.BindSimple(statement).OrThrow();
      TextSink sink(*session.DescribePortal("").OrThrow(), session.conventions());
      session.Execute("", 0, sink).OrThrow();
    });
  }
});

// Gives the connection turns until it closes or, unless `ends`, waits.
void Converse(pgwire::Site& site, std::string_view input, bool ends) {
  const auto wakes = std::make_shared<std::counting_semaphore<>>(0);
  pgwire::Connection connection(
      site, [wakes] { wakes->release(); }, false);
  for (size_t output_bytes = 0; output_bytes < kOutputBytesMax;) {
    std::string output;
    const Protocol::Step step = connection.Turn(input, output);
    input.remove_prefix(step.consumed);
    output_bytes += output.size();
    if (step.then == Protocol::Then::kAgain) continue;
    if (step.then != Protocol::Then::kWait || !ends) return;
    wakes->acquire();
  }
}

// Each line is a message's type and its body.
const Target kPgwire("pgwire", [](std::string_view input) {
  if (LiftsTimeLimit(input)) return;
  std::string bytes = pgwire::Startup();
  for (const std::string_view line : Split(input, '\n')) {
    if (!line.empty()) bytes += pgwire::Message(line[0], std::string(line.substr(1)));
  }
  Converse(TheServer().open, bytes + pgwire::Message('X'), true);
});

// A connection's first bytes, to a server with a password and to one without.
const Target kLogin("login", [](std::string_view input) {
  const uint64_t accepted = TheServer().monitor.pg_activity().logins_accepted;
  Converse(TheServer().guarded, input, false);
  CHECK(TheServer().monitor.pg_activity().logins_accepted == accepted, "a client got in without the password");
  Converse(TheServer().open, input, false);
});

// MECHANISM, the client's first message and its last, on a line each.
const Target kScram("scram", [](std::string_view input) {
  const std::vector<std::string_view> lines = Split(input, '\n');
  pgwire::SaslPrepare(std::string(input));
  if (lines.size() != 3) return;
  pgwire::ScramExchange exchange(*TheServer().guarded.rules.verifier, lines[0] == pgwire::kScram ? "" : "binding");
  exchange.Challenge(lines[0], lines[1], "nonce");
  CHECK(!exchange.Verify(lines[2]), "a proof was accepted though the salt is random");
});

void AnswerRequest(HttpRequest request, const Framing& framing) {
  constexpr int kPiecesMax = 10;
  request.arrived = std::chrono::steady_clock::now();
  request.is_authorized = true;
  HttpResponse response = Answer(FindRoute(request.target), TheServer().http, request);
  while (response.resume) response = Guarded(response.resume);
  for (const auto& [name, value] : response.headers)
    CHECK(value.find_first_of("\r\n") == std::string::npos, "the header {} breaks its line", name);
  std::string head;
  AppendResponseHead(response, framing, head);
  if (!response.stream) {
    if (response.content_type == "application/json" && !response.body.empty()) RequireJson(response.body);
    return;
  }
  response.stream->Start([] {});
  for (int i = 0; i < kPiecesMax && response.stream->Pull(response.body) == BodyStream::State::kMore; ++i) continue;
}

void AnswerRequests(std::string_view input) {
  RequestReader reader;
  HttpRequest request;
  Framing framing;
  try {
    while (reader.Read(input, request, framing)) AnswerRequest(std::exchange(request, {}), framing);
  } catch (const HttpFailure& failure) {
    RequireJson(ErrorResponse(failure.status, failure.error).body);
  }
}

const Target kHttp("http", AnswerRequests);

// What follows /v1/views/ in a URL.
const Target kFilters("filters", [](std::string_view input) {
  AnswerRequests(fmt::format("GET /v1/views/{} HTTP/1.1\r\nHost: localhost\r\n\r\n", input));
});

}  // namespace
}  // namespace viewkeeper::fuzz
