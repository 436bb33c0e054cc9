#pragma once

#include <memory>
#include <string>
#include <vector>

#include "service/cdc/shard_scope.h"
#include "tests/harness/replica.h"

namespace viewkeeper {

// Orders with their parcels and events, which are routed, and carriers, which are not. Every column is stored.
inline Schema DepotSchema(const std::string& views, const std::vector<std::string>& retain = {}) {
  const std::string tables = R"(
    CREATE TABLE carriers (id int PRIMARY KEY, rank int);
    CREATE TABLE orders (id bigint PRIMARY KEY, carrier_id int REFERENCES carriers, client int);
    CREATE TABLE parcels (id int PRIMARY KEY, order_id int REFERENCES orders, weight int);
    CREATE TABLE events (id int PRIMARY KEY, order_id bigint, parcel_id int);)";
  return Schema::Compile({{"depot.sql", tables + views}},
                         {.keep_columns = {"carriers.*", "orders.*", "parcels.*", "events.*"}, .retain = retain})
      .OrThrow();
}

inline Result<Sharding> DepotSharding(const Schema& schema) {
  return PlanSharding(schema.plan(),
                      {{"public.orders", {"id"}}, {"public.parcels", {"order_id"}}, {"public.events", {"order_id"}}});
}

// Of three, in the topic "shop".
inline ShardScope DepotScope(const Schema& schema, int32_t partition) {
  return {std::make_shared<const Sharding>(DepotSharding(schema).OrThrow()), "shop", partition, 3};
}

inline std::unique_ptr<Engine> EngineInMemory(const Schema& schema) {
  return Engine::Open(schema, MakeMemoryStore(), {}).OrThrow();
}

inline Lines RowsOfView(const Engine& engine, std::string_view name) {
  ViewReader reader = engine.Read().OrThrow();
  const size_t view = reader.FindView(name).OrThrow();
  Lines lines;
  const auto add = [&](RowView row) {
    lines.push_back(RowText(reader.views()[view].columns, row, reader.conventions()));
  };
  reader.Dump(view, add, [](const Error& error) { Throw(error); }).OrThrow();
  return lines;
}

}  // namespace viewkeeper
