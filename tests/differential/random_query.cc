#include <absl/strings/str_join.h>

#include <algorithm>
#include <utility>

#include "tests/differential/generator.h"

namespace viewkeeper::differential {
namespace {

void Merge(Scope& scope, const Scope& item) {
  scope.terms.insert(scope.terms.end(), item.terms.begin(), item.terms.end());
  scope.identity.insert(scope.identity.end(), item.identity.begin(), item.identity.end());
}

std::string Listed(const std::vector<std::string>& items) { return absl::StrJoin(items, ", "); }

std::string SelectList(std::vector<std::string> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] += fmt::format(" AS c{}", i);
  return Listed(outputs);
}

std::string ColumnNames(size_t count) {
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) names.push_back(fmt::format("c{}", i));
  return Listed(names);
}

}  // namespace

TrialView Generator::Next() {
  last_ = {.name = NewName("view"), .kinds = RandomKinds(5)};
  prelude_.clear();
  budget_ = static_cast<int>(dice_.Between(1, 6));
  ordinary_ = dice_.Percent(50);
  may_fail_ = dice_.Percent(15);
  reads_failing_view_ = false;
  const Shape shape{.kinds = last_.kinds, .failing = !may_fail_ && dice_.Percent(10)};
  const std::string query = shape.failing ? Select(shape, nullptr) : Query(shape, nullptr);
  last_.may_fail = may_fail_ || shape.failing || reads_failing_view_;
  return {last_.name, fmt::format("{}CREATE MATERIALIZED VIEW {} AS {};\n", prelude_, last_.name, query),
          may_fail_ || reads_failing_view_};
}

// The first column is an integer, so that there is something to join on.
std::string Generator::RandomKinds(size_t most) {
  std::string kinds = "i";
  for (size_t count = dice_.Between(2, most); kinds.size() < count;)
    kinds += dice_.Percent(30) ? 'i' : dice_.Among(Kinds()).letter;
  return kinds;
}

// The first item's `id`, or its `parent` if no table has been joined to it.
const Term& Generator::LeadingId(const Scope& scope) {
  const bool is_lone_table =
      scope.terms.size() == tables_[0].columns.size() - 1 && scope.terms[kParent].sql.ends_with("parent");
  return scope.terms[is_lone_table ? kParent : kId];
}

std::string Generator::Query(const Shape& shape, const Scope* outer) {
  if (budget_ <= 0 || shape.one_row || shape.ordered) return Select(shape, outer);
  const size_t roll = dice_.Below(100);
  if (roll < 10) return With(shape, outer);
  if (roll < 22) return SetOperation(shape, outer);
  if (roll < 28) return TopOfEachGroup(shape, outer);
  return Select(shape, outer);
}

std::string Generator::With(const Shape& shape, const Scope* outer) {
  Named named{.name = NewName("w"), .kinds = "iii"};
  std::string sql;
  if (dice_.Percent(45)) {
    sql = fmt::format("WITH RECURSIVE {}(c0, c1, c2) AS ({}) ", named.name, Recursion(named.name));
  } else {
    named.kinds = RandomKinds(4);
    const std::string hint = dice_.OneOf({"", "", "MATERIALIZED "});
    sql =
        fmt::format("WITH {} AS {}({}) ", named.name, hint, Query({named.kinds}, dice_.Percent(30) ? outer : nullptr));
  }
  named_.push_back(named);
  sql += Select(shape, outer);
  named_.pop_back();
  return sql;
}

// UNION ends by itself on a cycle, and UNION ALL by counting levels.
std::string Generator::Recursion(const std::string& name) {
  budget_ -= 2;
  Scope start;
  std::string sql = Table(start, dice_.Below(tables_.size()));
  sql = Fill("SELECT $i::bigint, $i::bigint, 0 FROM ", start, 0) + sql;
  if (dice_.Percent(70)) sql += " WHERE " + Condition(start);
  Scope step;
  const std::string table = Table(step, dice_.Below(tables_.size()));
  const bool all = dice_.Percent(50);
  sql += fmt::format(" UNION{0} SELECT {1}::bigint, {2}.c1, {2}.c2 + {3} FROM {2}", all ? " ALL" : "",
                     step.terms[kId].sql, name, all ? 1 : 0);
  sql += fmt::format(" JOIN {} ON {} = {}.c0 WHERE {}.c2 < 2", table, step.terms[dice_.Between(kParent, kPeer)].sql,
                     name, name);
  return sql + (dice_.Percent(30) ? " AND " + Condition(step) : "");
}

std::string Generator::SetOperation(Shape shape, const Scope* outer) {
  const std::string operation =
      dice_.OneOf({"UNION ALL", "UNION ALL", "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"});
  shape.respelled |= operation != "UNION ALL";
  --budget_;
  const std::string left = Query(shape, outer);
  const std::string right = dice_.Percent(10) ? Values(shape, outer) : Query(shape, outer);
  return fmt::format("({}) {} ({})", left, operation, right);
}

std::string Generator::Values(const Shape& shape, const Scope* outer) {
  std::vector<std::string> rows(dice_.Between(1, 3));
  for (std::string& row : rows) {
    std::vector<std::string> values;
    for (const char kind : shape.kinds) values.push_back(Respelled(kind, Leaf(kind, {.outer = outer})));
    row = "(" + Listed(values) + ")";
  }
  return "VALUES " + Listed(rows);
}

std::string Generator::TopOfEachGroup(const Shape& shape, const Scope* outer) {
  Scope scope{.outer = outer};
  const std::string from = FromWhere(scope);
  std::vector<std::string> outputs;
  for (const char kind : shape.kinds) outputs.push_back(Respelled(kind, Leaf(kind, scope)));
  const std::string function = dice_.OneOf({"row_number", "row_number", "row_number", "rank", "dense_rank"});
  std::string window = dice_.Percent(85) ? "PARTITION BY " + (ordinary_ ? LeadingId(scope).sql : Leaf('i', scope)) : "";
  window += " ORDER BY " + (function == "row_number" ? TotalOrdering(scope) : Ordering(scope));
  const std::string test = dice_.OneOf({"place = 1", "place <= 2", "place < 3", "place = 2", "2 >= place"});
  return fmt::format("SELECT {} FROM (SELECT {}, {}() OVER ({}) AS place {}) {} WHERE {}", ColumnNames(outputs.size()),
                     SelectList(outputs), function, window, from, NewName("q"), test);
}

std::string Generator::Select(const Shape& shape, const Scope* outer) {
  Scope scope{.outer = outer};
  std::string rest = FromWhere(scope);
  std::vector<std::string> outputs;
  const bool groups = dice_.Percent(shape.one_row ? 60 : 35);
  const std::string failing = shape.failing ? Failing(scope) : "";
  if (groups) rest += GroupBy(scope, shape, outputs);
  const bool is_one_row = groups && scope.identity.empty();
  const bool windows = !is_one_row && dice_.Percent(groups ? 5 : 16);
  const size_t plain_terms = scope.terms.size();
  if (windows) AddWindows(scope, shape.kinds);
  outputs.resize(shape.kinds.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const char kind = shape.kinds[i];
    if (windows && dice_.Percent(i == 0 ? 25 : 75)) outputs[i] = scope.terms[plain_terms + i].sql;
    if (outputs[i].empty() && i == 0 && LeadingId(scope).kind == kind && dice_.Percent(ordinary_ ? 90 : 40))
      outputs[i] = LeadingId(scope).sql;
    if (outputs[i].empty()) outputs[i] = Expression(kind, scope, 2);
  }
  if (shape.failing) outputs.push_back(groups ? "sum(" + failing + ")" : failing);

  const size_t roll = shape.failing ? 100 : dice_.Below(100);
  std::string distinct;
  if (shape.ordered || (shape.one_row && !is_one_row) || roll < 12) {
    rest += " ORDER BY " + TotalOrdering(scope);
    rest += shape.one_row ? " LIMIT 1"
                          : dice_.OneOf({" LIMIT 1", " LIMIT 2", " LIMIT 5", " OFFSET 1 LIMIT 2", " OFFSET 2", ""});
  } else if (roll < 20) {
    const std::string key = ordinary_ ? LeadingId(scope).sql : Leaf(dice_.Among(std::string("iiitn")), scope);
    distinct = "DISTINCT ON (" + key + ") ";
    rest += " ORDER BY " + key + ", " + TotalOrdering(scope);
  } else if (roll < 26) {
    // See GroupBy() for why PostgreSQL 15 would drop rows that differ.
    const bool has_sets = groups && std::ranges::any_of(scope.identity, [](const std::string& key) {
                            return key.starts_with("GROUPING(");
                          });
    distinct = has_sets ? "" : "DISTINCT ";
  } else if (roll < 30 && shape.kinds[0] == 'i' && !shape.one_row) {
    outputs[0] = Fill(dice_.OneOf({"unnest($a)", "generate_series(1, $i % 3)"}), scope, 0);
  }
  for (size_t i = 0; i < shape.kinds.size() && (shape.respelled || distinct == "DISTINCT "); ++i)
    outputs[i] = Respelled(shape.kinds[i], outputs[i]);
  return "SELECT " + distinct + SelectList(outputs) + " " + rest;
}

// Leaves in `scope` what can be read after the grouping, and may give some outputs.
std::string Generator::GroupBy(Scope& scope, const Shape& shape, std::vector<std::string>& outputs) {
  Scope grouped{.outer = scope.outer};
  const size_t roll = dice_.Below(100);
  const bool has_sets = roll < 14;
  const size_t count = has_sets ? 2 : dice_.Percent(shape.one_row ? 85 : 15) ? 0 : dice_.Between(1, 2);
  std::vector<std::string> keys;
  const Scope own{.terms = scope.terms};

  for (size_t i = 0; i < count; ++i) {
    const char kind = i < shape.kinds.size() ? shape.kinds[i] : 'i';
    Term key = dice_.Among(scope.terms);
    if (const Term* fitting = Pick(kind, own); fitting != nullptr) key = *fitting;
    if (i == 0 && roll > (ordinary_ ? 25 : 70)) key = LeadingId(scope);
    if (!has_sets && dice_.Percent(15)) key = {.sql = Expression(kind, scope, 1), .kind = kind, .local = true};
    keys.push_back(key.sql);
    if (i < shape.kinds.size())
      outputs.push_back(key.kind == kind && dice_.Percent(85) ? Respelled(kind, key.sql) : "");
    // PostgreSQL 15 skips sorting on a key that WHERE fixes, though a grouping set may have made it NULL.
    if (has_sets) key.sql = fmt::format("COALESCE({0}, {0})", key.sql);
    grouped.identity.push_back(key.sql);
    key.sql = Respelled(key.kind, key.sql);
    key.poisoned = false;
    grouped.terms.push_back(key);
  }

  std::string sql = Listed(keys);
  if (!has_sets && count > 0 && keys[0] == scope.identity[0] && keys[0] == scope.terms[kId].sql &&
      keys[0].ends_with(".id")) {
    // These follow from the key, unless it has further columns.
    for (size_t i = kParent; i < kQty + 3; ++i) grouped.terms.push_back(scope.terms[i]);
  }
  if (has_sets) {
    grouped.terms.push_back({.sql = "GROUPING(" + sql + ")", .kind = 'i', .local = true});
    sql = roll < 5   ? "ROLLUP (" + sql + ")"
          : roll < 9 ? "CUBE (" + sql + ")"
                     : fmt::format("GROUPING SETS (({}), ({}), ())", keys[0], keys[1]);
    grouped.identity.push_back(grouped.terms.back().sql);
  }
  if (!sql.empty()) sql = " GROUP BY " + sql;
  outputs.resize(shape.kinds.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    grouped.terms.push_back({.sql = Aggregate(shape.kinds[i], scope, ""), .kind = shape.kinds[i], .local = true});
    if (outputs[i].empty() && (count == 0 || dice_.Percent(80))) outputs[i] = grouped.terms.back().sql;
  }
  scope = std::move(grouped);
  if (!shape.failing && dice_.Percent(20)) return sql + " HAVING " + Condition(scope);
  return sql;
}

std::string Generator::FromWhere(Scope& scope) {
  Scope first;
  std::string sql = "FROM " + Item(first, scope.outer);
  Merge(scope, first);
  for (size_t items = 1; items < 4 && budget_ > 0 && dice_.Percent(scope.outer == nullptr ? 55 : 25); ++items)
    sql += Join(scope, items == 1);
  std::vector<std::string> tests;
  if (scope.outer != nullptr && dice_.Percent(90)) tests.push_back(Link(*scope.outer, scope));
  while (dice_.Percent(tests.empty() ? 40 : 20)) tests.push_back(Condition(scope));
  return tests.empty() ? sql : sql + " WHERE " + absl::StrJoin(tests, " AND ");
}

std::string Generator::Join(Scope& scope, bool is_second) {
  Scope item;
  const size_t roll = dice_.Below(100);
  std::string sql;
  if (roll < 24) {
    const std::string lateral = roll < 10 ? SetFunction(item, scope) : [&] {
      const std::string kinds = RandomKinds(3);
      return Derived(item, "(" + Query({kinds}, &scope) + ")", kinds);
    }();
    sql = dice_.Percent(50) ? " CROSS JOIN LATERAL " + lateral : " LEFT JOIN LATERAL " + lateral + " ON true";
    Merge(scope, item);
    return sql;
  }
  const std::string joined = Item(item, scope.outer);
  sql = dice_.OneOf(
      {" JOIN ", " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "});
  sql += joined;
  const Scope left = scope;
  Merge(scope, item);
  if (roll < 28) return " CROSS JOIN " + joined;
  if (roll < 42 && is_second && left.terms[0].sql.ends_with(".id") && item.terms[0].sql.ends_with(".id")) {
    const std::string column = dice_.OneOf({"id", "parent"});
    scope.terms.push_back({.sql = column, .kind = 'i', .local = true});
    return sql + " USING (" + column + ")";
  }
  sql += " ON " + Link(left, item);
  if (dice_.Percent(10)) sql += " AND " + Link(left, item);
  if (dice_.Percent(20)) sql += " AND " + Condition(scope);
  return sql;
}

std::string Generator::Item(Scope& item, const Scope* visible) {
  const size_t roll = dice_.Below(100);
  const bool in_with = !named_.empty() && named_.back().name.starts_with("w");
  if (!named_.empty() && roll < (in_with ? 60 : 10)) {
    const Named named = in_with ? named_.back() : dice_.Among(named_);
    reads_failing_view_ |= named.may_fail;
    --budget_;
    return Derived(item, named.name, named.kinds);
  }
  if (roll < 72 || budget_ <= 0) return Table(item, NextTable());
  const std::string kinds = RandomKinds(4);
  --budget_;
  if (roll < 76) return Derived(item, "(" + Values({kinds}, visible) + ")", kinds);
  if (roll < 79) {
    const std::string name = NewName("plain");
    std::vector<Named> named = std::exchange(named_, {});
    const std::string query = Query({kinds}, nullptr);
    named_ = std::move(named);
    prelude_ += fmt::format("CREATE VIEW {} AS {};\n", name, query);
    return Derived(item, name, kinds);
  }
  if (roll < 84 && budget_ > 0) {
    std::string join = "(" + Item(item, visible);
    item.outer = visible;
    return join + Join(item, true) + ")";
  }
  return Derived(item, "(" + Query({kinds}, dice_.Percent(30) ? visible : nullptr) + ")", kinds);
}

// Often a child or the parent of the table before.
size_t Generator::NextTable() {
  const size_t roll = dice_.Below(100);
  if (roll < 15) return tables_[last_table_].parent;
  for (size_t table = last_table_ + 1; table < tables_.size() && roll < 75; ++table) {
    if (tables_[table].parent == last_table_) return table;
  }
  return dice_.Below(tables_.size());
}

std::string Generator::Table(Scope& item, size_t table) {
  --budget_;
  last_table_ = table;
  const TableSpec& spec = tables_[table];
  const std::string alias = NewName("t");
  for (size_t i = 0; i < spec.columns.size(); ++i) {
    if (i == kPadding) continue;
    const size_t ids_of = i == kId ? table : i == kParent ? spec.parent : spec.peer;
    item.terms.push_back({.sql = alias + "." + spec.columns[i].name,
                          .kind = spec.columns[i].kind,
                          .ids_of = i < kPadding && i != kCode ? static_cast<int>(ids_of) : -1,
                          .poisoned = i == kQty});
  }
  for (const size_t column : spec.key) item.identity.push_back(alias + "." + spec.columns[column].name);
  return spec.name + " " + alias;
}

std::string Generator::SetFunction(Scope& item, const Scope& visible) {
  static const std::vector<std::pair<std::string, std::string>> kFunctions = {
      {"unnest($a)", "i"},
      {"unnest($a) WITH ORDINALITY", "ii"},
      {"unnest($a, ARRAY[$t, $t])", "it"},
      {"generate_series(1, $i % 4)", "i"},
      {"regexp_split_to_table($t, '') WITH ORDINALITY", "ti"},
      {"jsonb_array_elements(jsonb_build_array($j, $i)) WITH ORDINALITY", "ji"},
      {"jsonb_each_text(jsonb_build_object('a', $i, 'b', $j))", "tt"},
  };
  const Scope scope{.outer = &visible};
  if (dice_.Percent(25)) {
    const std::string name = DeclareFunction("TABLE (x bigint, y text)", "c0::bigint, c1::text", {"it"});
    return Derived(item, name + "(" + Leaf('i', scope) + ")", "it");
  }
  const auto& [pattern, kinds] = dice_.Among(kFunctions);
  return Derived(item, Fill(pattern, scope, 0), kinds);
}

std::string Generator::Derived(Scope& item, const std::string& sql, const std::string& kinds) {
  const std::string alias = NewName("q");
  for (size_t i = 0; i < kinds.size(); ++i) {
    const std::string column = fmt::format("{}.c{}", alias, i);
    item.terms.push_back({.sql = column, .kind = kinds[i], .ids_of = i == 0 && kinds[i] == 'i' ? kAnyIds : -1});
    item.identity.push_back(KindOf(kinds[i]).respell == nullptr ? column : column + "::text");
  }
  return fmt::format("{} {}({})", sql, alias, ColumnNames(kinds.size()));
}

std::string Generator::DeclareFunction(const std::string& returns, const std::string& columns, const Shape& shape) {
  const Scope parameters{.terms = {{.sql = "wanted", .kind = 'i', .ids_of = kAnyIds}}};
  std::vector<Named> named = std::exchange(named_, {});
  const std::string body = Query(shape, &parameters);
  named_ = std::move(named);
  std::string name = NewName("function");
  prelude_ += fmt::format(
      "CREATE FUNCTION {}(wanted bigint) RETURNS {} LANGUAGE sql STABLE{} AS $$ SELECT {} FROM ({}) body $$;\n", name,
      returns, dice_.OneOf({"", " STRICT"}), columns, body);
  return name;
}

}  // namespace viewkeeper::differential
