#include "tests/differential/tables.h"

#include <fmt/core.h>

#include <algorithm>

namespace viewkeeper::differential {

// Floats are small multiples of 1/4, whose sums are exact in any order.
const std::vector<Kind>& Kinds() {
  static const std::vector<Kind> kKinds = {
      {'i', "qty", {"integer", "smallint", "bigint"}, {"0", "1", "2", "3", "4", "5", "-2"}},
      {'m', "price", {"numeric(12,2)"}, {"0.00", "1.00", "2.50", "-3.75", "19.99", "1000.10"}},
      {'n',
       "ratio",
       {"numeric"},
       {"1", "1.0", "1.00", "2.5", "2.500", "0", "-0.125", "3", "123456789012345678901.5", "0.000001", "NaN"},
       "trim_scale($^)"},
      {'f', "weight", {"double precision", "real"}, {"0", "-0", "1", "0.25", "2.5", "-1.75", "3", "100"}, "($^ + 0)"},
      {'t',
       "label",
       {"text", "varchar(20)", "text COLLATE \"en-x-icu\""},
       {"a", "b", "c", "A", "ab", "", "é", "b c", "it's"}},
      {'c', "email", {"citext"}, {"a@x", "A@x", "b@x", "B@X", "c@y"}, "lower($^::text)::citext"},
      {'d', "day", {"date"}, {"2026-03-06", "2026-03-08", "2026-03-09", "2026-03-11", "2026-02-28", "2025-12-31"}},
      {'s',
       "at",
       {"timestamptz", "timestamptz(3)"},
       {"2026-03-06 23:30+00", "2026-03-07 12:00+00", "2026-03-08 07:00+00", "2026-03-08 07:00:00.5+00",
        "2026-03-09 03:00+00", "2026-03-11 00:00+00", "2026-02-08 10:00+00"}},
      {'p', "stamp", {"timestamp"}, {"2026-03-07 12:00", "2026-03-08 02:30", "2026-03-09 00:00", "2026-01-31 08:15"}},
      {'v',
       "span",
       {"interval"},
       {"0", "1 day", "24 hours", "90 minutes", "-2 hours", "1 month", "30 days", "2 days 00:00:01.5"},
       "justify_interval($^)"},
      {'b', "flag", {"boolean"}, {"true", "false"}},
      {'e', "mood", {"mood"}, {"sad", "ok", "happy"}},
      {'a', "tags", {"integer[]"}, {"{}", "{1}", "{1,2}", "{2,2,3}", "{4,NULL}", "{5,1,3}"}},
      {'j',
       "doc",
       {"jsonb"},
       {"{}", R"({"k": 1})", R"({"k": 2, "s": "a"})", R"({"s": "b", "l": [1, 2]})", R"({"k": null, "l": []})"}},
  };
  return kKinds;
}

const Kind& KindOf(char letter) { return *std::ranges::find(Kinds(), letter, &Kind::letter); }

Tables RandomTables(Dice& dice, bool plain) {
  static const std::vector<std::vector<size_t>> kOtherKeys = {{kParent, kId}, {kCode}, {kId, kCode}, {kParent, kCode}};
  Tables tables;
  for (const char* name : {"carriers", "orders", "volumes", "scans"}) {
    TableSpec table{.name = name, .key = plain || dice.Percent(70) ? std::vector<size_t>{kId} : dice.Among(kOtherKeys)};
    if (!tables.empty()) table.parent = plain || dice.Percent(70) ? tables.size() - 1 : dice.Below(tables.size());
    table.peer = dice.Below(4);
    table.columns = {{"id", 'i', dice.OneOf({"integer", "bigint"}), true},
                     {"code", 't', "text", true},
                     {"parent", 'i', dice.OneOf({"integer", "bigint"}), !tables.empty() && dice.Percent(65)},
                     {"peer", 'i', "integer", false},
                     {"padding", 't', "text", false}};
    for (const Kind& kind : Kinds())
      table.columns.push_back({kind.column, kind.letter, dice.Among(kind.types), dice.Percent(25)});
    for (const size_t column : table.key) table.columns[column].not_null = true;
    tables.push_back(table);
    if (tables[table.parent].key == std::vector<size_t>{kId} && dice.Percent(75))
      tables.back().foreign_key = tables[table.parent].name + dice.OneOf({"", " ON DELETE CASCADE"});
  }
  return tables;
}

std::string TablesSql(const Tables& tables) {
  std::string sql =
      "CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');\n"
      "CREATE FUNCTION bounded(n bigint, most bigint DEFAULT 4) RETURNS bigint RETURN LEAST(n, most);\n";
  for (const TableSpec& table : tables) {
    sql += "CREATE TABLE " + table.name + " (";
    for (const ColumnSpec& column : table.columns)
      sql += fmt::format("{} {}{}, ", column.name, column.type, column.not_null ? " NOT NULL" : "");
    for (const size_t& column : table.key)
      sql += (&column == table.key.data() ? "PRIMARY KEY (" : ", ") + table.columns[column].name;
    sql += "));\n";
  }
  return sql;
}

std::string ForeignKeysSql(const Tables& tables) {
  std::string sql;
  for (const TableSpec& table : tables) {
    if (table.foreign_key)
      sql += fmt::format("ALTER TABLE {} ADD FOREIGN KEY (parent) REFERENCES {};\n", table.name, *table.foreign_key);
  }
  return sql;
}

std::string Quoted(const std::optional<std::string>& text) {
  if (!text) return "NULL";
  std::string sql = "'";
  for (const char c : *text) sql.append(c == '\'' ? 2 : 1, c);
  return sql + "'";
}

}  // namespace viewkeeper::differential
