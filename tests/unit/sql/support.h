#pragma once

#include <string>
#include <vector>

#include "views/sql/schema_loader.h"

namespace viewkeeper {

inline constexpr const char* kTables = R"(
CREATE TYPE state AS ENUM ('new', 'sent');
CREATE TABLE orders (id bigint PRIMARY KEY, code varchar(8) NOT NULL, client int, freight numeric(8,2), tags text[],
                     doc jsonb, raw json, promised_at timestamptz, state state);
CREATE TABLE volumes (id int PRIMARY KEY, order_id bigint NOT NULL REFERENCES orders, code text, kg numeric(6,3),
                      grams numeric GENERATED ALWAYS AS (kg * 1000) STORED);
CREATE TABLE places (id int PRIMARY KEY, at point, x float8 GENERATED ALWAYS AS (at[0]) STORED);
CREATE TABLE log (line text);
CREATE FUNCTION twice(n int, extra int DEFAULT 0) RETURNS bigint LANGUAGE sql AS $$ SELECT n * 2 + extra $$;
CREATE FUNCTION parcels(bigint) RETURNS TABLE (parcel int, kg numeric) LANGUAGE sql
  BEGIN ATOMIC SELECT id, CASE WHEN kg > 0 THEN kg END FROM volumes WHERE order_id = $1; END;
CREATE FUNCTION opaque() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN 1; END $$;
)";

// Loads `text`, as the file s.sql, after the tables above.
inline Result<Catalog> LoadWithTables(const std::string& text, const std::vector<std::string>& retain = {}) {
  return LoadSchema({{"tables.sql", kTables}, {"s.sql", text}}, Conventions(), retain);
}

// The query starts on line 2.
inline Result<Catalog> LoadView(const std::string& query) {
  return LoadWithTables("CREATE MATERIALIZED VIEW v AS\n" + query);
}

// "SQLSTATE place: message", then the hint on a line of its own.
inline std::string Outcome(const Result<Catalog>& result) {
  return result.ok() ? "loaded" : result.error().sqlstate + " " + result.error().ToString();
}

// "name type, name type".
template <typename Columns>
std::string Listing(const Columns& columns) {
  std::string text;
  for (const auto& column : columns) text += (text.empty() ? "" : ", ") + column.name + " " + column.type.Name();
  return text;
}

}  // namespace viewkeeper
