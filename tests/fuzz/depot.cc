#include "tests/fuzz/depot.h"

#include "service/cdc/capture.h"
#include "service/cdc/decoder.h"
#include "tests/fuzz/target.h"
#include "tests/harness/event.h"
#include "views/store/open_store.h"
#include "views/value/json_form.h"

namespace viewkeeper::fuzz {
namespace {

constexpr const char* kTables = R"(
CREATE TYPE size AS ENUM ('small', 'large');
CREATE TABLE orders (id integer PRIMARY KEY, status text NOT NULL, total numeric(8, 2), placed timestamptz, doc jsonb);
CREATE TABLE items (id bigint PRIMARY KEY, order_id integer REFERENCES orders, name text, n integer, tags text[]);
CREATE TABLE kinds (id smallint PRIMARY KEY, b boolean, r real, f float8, n numeric, c char(3), y bytea, u uuid, d date,
                    t time(3), ts timestamp, i interval, j json, a inet, e size, ns numeric(4, 1)[]);
)";

constexpr const char* kViews = R"(
CREATE MATERIALIZED VIEW sales AS
SELECT o.*, (SELECT sum(n) FROM items i WHERE i.order_id = o.id) AS n FROM orders o;
CREATE UNIQUE INDEX ON sales (id);
CREATE INDEX ON sales (status, total DESC);
CREATE MATERIALIZED VIEW stock AS SELECT name, order_id, max(tags) AS tags, 12 / sum(n) AS share FROM items GROUP BY 1, 2;
CREATE MATERIALIZED VIEW every AS TABLE kinds;
)";

constexpr struct {
  char op;
  const char* table;
  const char* row;
} kTraffic[] = {
    {'r', "orders", R"({"id":1,"status":"NEW","total":"BNI=","placed":"2024-02-29T12:00:00Z","doc":"{\"a\":[1,2]}"})"},
    {'c', "items", R"({"id":1,"order_id":2,"name":"café","n":3,"tags":["a",null]})"},
    {'c', "orders", R"({"id":2,"status":"SENT","total":null,"placed":null,"doc":null})"},
    {'c', "items", R"({"id":2,"order_id":1,"name":"tea","n":2147483647,"tags":[]})"},
    {'c', "items", R"({"id":3,"order_id":null,"name":null,"n":null,"tags":null})"},
    {'c', "orders", R"({"id":3,"status":"NEW","total":"/w==","placed":"infinity","doc":"7"})"},
    {'c', "kinds",
     R"({"id":1,"b":true,"r":1.5,"f":"NaN","n":{"scale":1,"value":"BQ=="},"c":"ab ","y":"AAE=","d":19000,"t":1000,)"
     R"("u":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","ts":0,"i":90000000000,"j":"[1 ]","a":"10.0.0.0/8","e":"large",)"
     R"("ns":["Cg=="]})"},
    {'u', "items", R"({"id":1,"order_id":1,"name":"tea","n":-4,"tags":["b"]})"},
    {'u', "orders", R"({"id":1,"status":"SENT","total":"AA==","placed":null,"doc":"__debezium_unavailable_value"})"},
    {'d', "orders", R"({"id":2})"},
};

}  // namespace

Schema CompileViews(std::string_view views) {
  return Schema::Compile({{"tables.sql", kTables}, {"views.sql", std::string(views)}}, {}).OrThrow();
}

const Schema& DepotSchema() {
  static const Schema schema = CompileViews(kViews);
  return schema;
}

std::unique_ptr<Engine> OpenEngine(const Schema& schema, std::initializer_list<const char*> with_history,
                                   std::unique_ptr<Store> store) {
  EngineOptions options{.budget = {.total_bytes = 1 << 20}, .assume_complete = true};
  for (const char* view : with_history) options.feed.history_us[view] = options.feed.keep_us;
  return Engine::Open(schema, store ? std::move(store) : MakeMemoryStore(), options).OrThrow();
}

void Replay(std::string_view capture, Engine& engine) {
  CaptureParser parser;
  Decoder decoder(engine.schema().tables());
  ChangeBatch batch(engine.schema().tables());
  for (const std::string_view line : Split(capture, '\n')) {
    batch.Clear();
    const Result<Record> record = parser.Parse(line);
    if (!record.ok()) continue;
    if (!decoder.Decode(*record, batch).ok()) {
      CHECK(batch.changes().empty(), "a refused record left changes");
      continue;
    }
    engine.Apply(batch).OrThrow();
    engine.Commit().OrThrow();
  }
  engine.Settle().OrThrow();
  engine.Commit().OrThrow();
}

void ReplayTraffic(Engine& engine) {
  std::string capture;
  uint64_t lsn = 0;
  for (const auto& [op, table, row] : kTraffic) {
    ++lsn;
    Event event{.op = op, .table = table, .time_us = static_cast<int64_t>(lsn), .transaction = lsn, .lsn = lsn};
    (op == 'd' ? event.before : event.after) = row;
    if (op == 'r') event.snapshot = "last";
    capture += event.Json() + '\n';
  }
  Replay(capture, engine);
}

void CheckRows(const Engine& engine) {
  ViewReader reader = engine.Read().OrThrow();
  for (size_t view = 0; view < reader.views().size(); ++view) {
    const auto check = [&](RowView row) {
      std::string json;
      AppendJsonRow(reader.views()[view].columns, row, reader.conventions(), json);
      RequireJson(json);
    };
    const Status dumped = reader.Dump(view, check, [](const Error&) {});
    CHECK(dumped.ok() || dumped.error().sqlstate != sqlstate::kCorruption, "{}", dumped.error().ToString());
  }
}

const Engine& Depot() {
  static const Engine* const engine = Catch([] {
                                        std::unique_ptr<Engine> opened = OpenEngine(DepotSchema(), {"sales"});
                                        ReplayTraffic(*opened);
                                        return opened;
                                      })->release();
  for (const ViewStatus& view : engine->status()->views) CHECK(view.rows > 0, "{} is empty", view.name);
  return *engine;
}

}  // namespace viewkeeper::fuzz
