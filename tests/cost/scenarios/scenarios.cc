#include "tests/cost/scenarios/scenarios.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr std::string_view kTables = R"(
  CREATE TABLE carriers (id bigint PRIMARY KEY, code bigint);
  CREATE TABLE orders (id bigint PRIMARY KEY, carrier_id bigint REFERENCES carriers, freight bigint);
  CREATE TABLE scans (id bigint PRIMARY KEY, order_id bigint NOT NULL REFERENCES orders ON DELETE CASCADE, at bigint);
)";

int64_t Scatter(int64_t n, int64_t range) {
  return static_cast<int64_t>(static_cast<uint64_t>(n + 1) * 0x9e3779b97f4a7c15 >> 20) % range;
}

void LoadOrders(Feeder& feeder, int64_t size) {
  for (int64_t id = 0; id < size; ++id) feeder.Put("orders", {id, 1, Scatter(id, 1'000'000)});
}

void LoadCarrier(Feeder& feeder, int64_t size) {
  feeder.Put("carriers", {1, 0});
  LoadOrders(feeder, size);
}

void LoadScans(Feeder& feeder, int64_t size) {
  feeder.Put("orders", {1, 1, 1});
  for (int64_t id = 0; id < size; ++id) feeder.Put("scans", {id, 1, id});
}

// Each becomes the dearest, so that the view really changes.
void RaiseFreight(Feeder& feeder, int64_t size, int64_t n) {
  feeder.Put("orders", {Scatter(n, size), 1, 1'000'000 + n});
}

void RedateScan(Feeder& feeder, int64_t size, int64_t n) { feeder.Put("scans", {Scatter(n, size), 1, size + n}); }

void RenameCarrier(Feeder& feeder, int64_t /*size*/, int64_t n) { feeder.Put("carriers", {1, n + 1}); }

}  // namespace

void Feeder::Put(std::string_view table, std::initializer_list<int64_t> row) {
  static uint64_t lsn = 0;
  ++lsn;
  const auto tables = engine_.schema().tables();
  std::vector<Value> values;
  for (const int64_t number : row) values.push_back(Value::Int(number));
  const ChangeHeader header{.op = ChangeHeader::Op::kUpdate,
                            .origin = batch_.AddOrigin("topic", 0, "source", "run"),
                            .offset = static_cast<int64_t>(lsn),
                            .sent_ns = (1'800'000'000'000'000 + static_cast<int64_t>(lsn)) * 1000,
                            .position = {1'800'000'000'000'000 + static_cast<int64_t>(lsn), lsn, lsn, lsn}};
  batch_.Add(header, static_cast<uint32_t>(std::ranges::find(tables, table, &TableLayout::name) - tables.begin()),
             values);
  if (batch_.changes().size() < 1000) return;
  Apply();
  if (engine_.ShouldCommit()) engine_.Commit().OrThrow();
}

void Feeder::Apply() {
  engine_.Apply(batch_).OrThrow();
  batch_.Clear();
}

void Feeder::Commit() {
  Apply();
  engine_.Commit().OrThrow();
}

std::span<const CostScenario> CostScenarios() {
  static const CostScenario kScenarios[] = {
      {"aggregate_over_all_orders",
       "SELECT carrier_id, max(freight), count(*), sum(freight), avg(freight), count(DISTINCT freight) AS prices "
       "FROM orders GROUP BY carrier_id",
       1'000'000, LoadOrders, RaiseFreight},
      {"aggregate_over_a_join",
       "SELECT c.id, max(o.freight), count(o.id) FROM carriers c LEFT JOIN orders o ON o.carrier_id = c.id GROUP BY "
       "c.id",
       1'000'000, LoadCarrier, RaiseFreight},
      {"order_with_many_children",
       "SELECT o.id, l.at, s.n FROM orders o "
       "LEFT JOIN (SELECT order_id, count(*) AS n FROM scans GROUP BY order_id) s ON s.order_id = o.id "
       "LEFT JOIN (SELECT DISTINCT ON (order_id) * FROM scans ORDER BY order_id, at DESC) l ON l.order_id = o.id",
       100'000, LoadScans, RedateScan},
      {"global_top_100", "SELECT id, freight FROM orders ORDER BY freight DESC, id LIMIT 100", 1'000'000, LoadOrders,
       RaiseFreight},
  };
  return kScenarios;
}

const CostScenario& CarrierScenario() {
  static const CostScenario kScenario{
      "carrier_renamed", "SELECT o.id, c.code, o.freight FROM orders o JOIN carriers c ON c.id = o.carrier_id",
      1'000'000, LoadCarrier, RenameCarrier};
  return kScenario;
}

Schema SchemaOf(const CostScenario& scenario) {
  const std::string text = fmt::format("{} CREATE MATERIALIZED VIEW v AS {};", kTables, scenario.view);
  return Schema::Compile({{"cost.sql", text}}, {.keep_columns = {"carriers.*", "orders.*", "scans.*"}}).OrThrow();
}

int64_t ReadCell(ViewReader& reader, int64_t id, size_t column) {
  int64_t cell = -1;
  const Value key = Value::Int(id);
  reader.Get(0, {&key, 1}, [&](RowView row) { cell = row[column].as_int(); }).OrThrow();
  return cell;
}

}  // namespace viewkeeper
