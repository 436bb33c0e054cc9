#pragma once

#include <gtest/gtest.h>

#include <set>
#include <string>

#include "tests/harness/replica.h"
#include "views/engine/feed_reader.h"

namespace viewkeeper {

inline constexpr std::string_view kShop = R"(
  CREATE TABLE orders (id integer PRIMARY KEY, parcels integer NOT NULL);
  CREATE TABLE items (id integer PRIMARY KEY, order_id integer NOT NULL, price integer NOT NULL);
  CREATE MATERIALIZED VIEW totals AS
    SELECT o.id, o.parcels, coalesce(sum(i.price), 0) AS total
    FROM orders o LEFT JOIN items i ON i.order_id = o.id GROUP BY o.id;
  CREATE MATERIALIZED VIEW shares AS SELECT id, 12 / parcels AS share FROM orders;
  CREATE MATERIALIZED VIEW sizes AS SELECT parcels FROM orders;
  CREATE MATERIALIZED VIEW by_price AS SELECT price, id FROM items;
  CREATE UNIQUE INDEX ON by_price (price);
  CREATE MATERIALIZED VIEW overall AS SELECT count(*) AS items, sum(price) AS total FROM items;
)";

inline constexpr int64_t kStartUs = 1'800'000'000'000'000;
inline constexpr int64_t kHourUs = 3'600'000'000;

inline Schema Compile(std::string_view sql, const SchemaOptions& options = {}) {
  return Schema::Compile({{"shop.sql", std::string(sql)}}, options).OrThrow();
}

inline FeedReader FeedOf(const Engine& engine, std::string_view view) {
  return FeedReader::Open(engine.Read(), engine.Read().OrThrow().FindView(view).OrThrow()).OrThrow();
}

inline std::string TextOf(const FeedReader& reader, RowView row) {
  return row.empty() ? "" : RowText(reader.view().columns, row, reader.conventions());
}

inline std::string TextOf(const FeedReader& reader, const ViewChange& change) {
  return TextOf(reader, change.before) + ">" + TextOf(reader, change.after) + (change.failed ? "error" : "");
}

inline std::multiset<std::string> RowsOf(FeedReader reader) {
  std::multiset<std::string> rows;
  const auto add = [&](RowView row) { return rows.insert(TextOf(reader, row))->size(); };
  for (FeedReader::RowCursor cursor; !cursor.is_done;) reader.ReadRows(cursor, add).OrThrow();
  return rows;
}

inline Lines ChangesAfter(FeedReader reader, const FeedId& id) {
  Lines lines;
  const auto add = [&](const FeedId& /*id*/, const ViewChange& change) {
    lines.push_back(TextOf(reader, change));
    return true;
  };
  reader.ReadChanges(id, add).OrThrow();
  return lines;
}

// "TRANSACTION@TIME BEFORE>AFTER", with the time counted from kStartUs, or "clock" or "snapshot" before the @.
inline Lines VersionsOf(FeedReader reader, int64_t key) {
  Lines lines;
  const auto add = [&](uint64_t /*number*/, const VersionCause& cause, const ViewChange& change) {
    const Lines names = {std::to_string(cause.transaction), "snapshot", "clock"};
    lines.push_back(fmt::format("{}@{} {}", names[static_cast<size_t>(cause.kind)], cause.time_us - kStartUs,
                                TextOf(reader, change)));
    return true;
  };
  const Value value = Value::Int(key);
  reader.ReadVersions({&value, 1}, {}, add).OrThrow();
  return lines;
}

}  // namespace viewkeeper
