#include <absl/strings/str_replace.h>

#include <cctype>

#include "tests/differential/generator.h"

namespace viewkeeper::differential {
namespace {

// In a pattern, `$x` is an expression of the kind x, `$X` one whose equal values are written alike, and `$^` the last
// one again. `$?` is of the kind wanted. `$@` is the place of FILTER and OVER, and `$~` an order without ties.
using Patterns = std::map<char, std::vector<std::string>>;

const Patterns kExpressions = {
    {'?',
     {"COALESCE($?, $?)", "CASE WHEN $b THEN $? ELSE $? END", "CASE WHEN $b THEN $? END", "NULLIF($?, $?)",
      "GREATEST($?, $?)", "CASE $i WHEN 1 THEN $? WHEN 2 THEN $? END"}},
    {'i',
     {"$i + 1", "$i + $i", "$i - $i", "$i % 3", "$i / 2", "$i % 5 * $i", "abs($i)", "length($t)", "cardinality($a)",
      "$a[1]", "$d - $d", "$b::int", "COALESCE($i, 0)", "extract(day FROM $s)::int", "CURRENT_DATE - $d",
      "jsonb_array_length(jsonb_build_array($j))", "bounded($i)"}},
    {'m', {"$m + $m", "$m * ($i % 4)", "-$m", "round($n, 2)", "COALESCE($m, 0.00)"}},
    {'n',
     {"$n + $m", "$n * $m", "$m / NULLIF($i, 0)", "$n - $i", "$i::numeric", "$f::numeric", "extract(epoch FROM $v)",
      "floor(extract(epoch FROM now() - $s) / 3600)"}},
    {'f', {"$f + $f", "$f * ($i % 3)", "$i::float8", "abs($f)", "-$f"}},
    {'t',
     {"$t || $t", "upper($t)", "left($t, 1)", "$i::text", "$n::text", "$e::text", "$c::text", "$j ->> 's'",
      "concat_ws('-', $t, $i)", "to_char($s, 'YYYY-MM-DD HH24')", "array_to_string($a, ',')",
      "regexp_replace($t, '[ab]', 'x')"}},
    {'c', {"$t::citext"}},
    {'d', {"$d + ($i % 9)::int", "$s::date", "$p::date", "CURRENT_DATE"}},
    {'s', {"$s + $v", "date_trunc('day', $s)", "$d::timestamptz", "$p AT TIME ZONE 'Europe/London'", "now() - $v"}},
    {'p', {"$d + $v", "date_trunc('month', $p)", "$s AT TIME ZONE 'America/Sao_Paulo'", "$s::timestamp"}},
    {'v', {"$s - $s", "$v + $v", "$v * ($i % 3)", "-$v", "$p - $p"}},
    {'b',
     {"$i = $i",
      "$i < $i",
      "$i <> $i",
      "$i > 1",
      "$i <= 5",
      "$i IN (1, 2, 4)",
      "$i NOT IN (3, $i)",
      "$i BETWEEN 1 AND $i",
      "$i IS NULL",
      "$i IS NOT NULL",
      "$t IS NOT NULL",
      "$i IS DISTINCT FROM $i",
      "$i IS NOT DISTINCT FROM $i",
      "$b AND $b",
      "$b OR $b",
      "$b OR $b",
      "NOT $b",
      "$b IS NOT TRUE",
      "$m >= $n",
      "$n = $i",
      "$f < $f",
      "$t >= $t",
      "$t NOT LIKE 'a%'",
      "$t COLLATE \"en-x-icu\" < $t",
      "$c <> $c",
      "$e <> 'sad'",
      "$e >= $e",
      "$d <= $s",
      "$v > $v",
      "$i = ANY ($a)",
      "$i <> ALL ($a)",
      "$a && $a",
      "$j ? 'k'",
      "($i, $t) < ($i, $t)",
      "$s < now()",
      "$s + $v >= now()",
      "$s > now() - interval '1 day'",
      "now() - $s < $v",
      "$d >= CURRENT_DATE",
      "$d = CURRENT_DATE",
      "$p < LOCALTIMESTAMP",
      "$s > now() - interval '1 month'"}},
    {'e', {"LEAST($e, $e)"}},
    {'a', {"ARRAY[$i, $i]::int[]", "$a || $i::int", "$a[1:2]", "array_remove($a, 2)"}},
    {'j', {"jsonb_build_object('k', $i, 's', $t)", "to_jsonb($a)", "$j -> 'l'", "jsonb_build_array($m, $d, $e)"}},
};

// These do not depend on the order of their rows.
const Patterns kAggregates = {
    {'i', {"count(*)$@", "count(*)$@", "count($t)$@", "sum($i)$@::bigint", "min($i)$@", "max($i)$@", "bit_or($i)$@"}},
    {'m', {"sum($m)$@", "sum($m)$@", "min($m)$@", "max($m)$@"}},
    {'n',
     {"sum($n)$@", "sum($i)$@", "avg($i)$@", "avg($n)$@", "avg($m)$@", "trim_scale(max($n)$@)", "stddev($m)$@",
      "var_pop($i)$@", "variance($n)$@", "stddev_pop($n)$@", "avg($f)$@::numeric"}},
    {'f', {"sum($f)$@", "min($f)$@ + 0", "regr_count($f, $f)$@::float8"}},
    {'t', {"min($t)$@", "max($t)$@"}},
    {'c', {"max($C)$@"}},
    {'d', {"min($d)$@", "max($d)$@"}},
    {'s', {"min($s)$@", "max($s)$@"}},
    {'p', {"max($p)$@"}},
    {'v', {"sum($v)$@", "avg($v)$@", "justify_interval(min($v)$@)"}},
    {'b', {"bool_and($b)$@", "bool_or($b)$@", "every($b)$@"}},
    {'e', {"min($e)$@", "max($e)$@"}},
    {'a', {"max($a)$@"}},
    {'j', {"to_jsonb(count(*)$@)"}},
};

// These cannot be window functions.
const Patterns kSortingAggregates = {
    {'i',
     {"count(DISTINCT $i)$@", "count(DISTINCT $n)$@", "count(DISTINCT $c)$@", "mode() WITHIN GROUP (ORDER BY $i)$@"}},
    {'m', {"sum(DISTINCT $m)$@", "percentile_disc(0.5) WITHIN GROUP (ORDER BY $m DESC)$@"}},
    {'n',
     {"avg(DISTINCT $i)$@", "sum(DISTINCT $N)$@", "stddev(DISTINCT $m)$@", "stddev($f ORDER BY $~)$@::numeric",
      "corr($f, $f ORDER BY $~)$@::numeric", "regr_slope($f, $i ORDER BY $~)$@::numeric"}},
    {'f', {"percentile_cont(0.25) WITHIN GROUP (ORDER BY $F)$@", "percentile_cont(0.5) WITHIN GROUP (ORDER BY $i)$@"}},
    {'t', {"string_agg($t, ',' ORDER BY $~)$@", "string_agg(DISTINCT $t, '')$@", "json_agg($n ORDER BY $~)$@::text"}},
    {'v', {"percentile_cont(0.5) WITHIN GROUP (ORDER BY $V)$@"}},
    {'a', {"array_agg($i::int ORDER BY $~)$@", "array_agg(DISTINCT $i ORDER BY $^ DESC)$@::int[]"}},
    {'j',
     {"jsonb_agg($j ORDER BY $~)$@", "jsonb_agg(DISTINCT $t)$@",
      "jsonb_object_agg(COALESCE($t, ''), $m ORDER BY $~)$@"}},
};

// These need a window whose order has no ties.
const Patterns kPositional = {
    {'?', {"lag($?)$@", "lead($?, 2)$@", "first_value($?)$@", "last_value($?)$@", "nth_value($?, 2)$@"}},
    {'i', {"row_number()$@", "ntile(3)$@", "lag($i::bigint, $i::int % 3, $i::bigint)$@"}},
    {'t', {"string_agg($t, '')$@"}},
    {'a', {"array_agg($i::int)$@"}},
    {'j', {"jsonb_agg($i)$@"}},
};

const Patterns kRanks = {
    {'i', {"rank()$@", "dense_rank()$@"}},
    {'n', {"percent_rank()$@::numeric", "cume_dist()$@::numeric"}},
};

std::string Choose(Dice& dice, const Patterns& patterns, char kind) {
  const bool generic = patterns.contains('?') && (!patterns.contains(kind) || dice.Percent(kind == 'b' ? 5 : 30));
  // GREATEST gives either of two equal values.
  const std::string& pattern = dice.Among(patterns.at(generic ? '?' : kind));
  const char letter = pattern.starts_with("GREATEST") ? static_cast<char>(std::toupper(kind)) : kind;
  return absl::StrReplaceAll(pattern, {{"$?", std::string{'$', letter}}});
}

}  // namespace

std::string Generator::Respelled(char kind, const std::string& sql) {
  return KindOf(kind).respell == nullptr ? sql : absl::StrReplaceAll(KindOf(kind).respell, {{"$^", sql}});
}

std::string Generator::Fill(std::string_view pattern, const Scope& scope, int depth, const std::string& over) {
  std::string sql;
  std::string last;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char mark = pattern[i] == '$' ? pattern[++i] : '\0';
    const auto kind = static_cast<char>(std::tolower(mark));
    if (std::isalpha(mark) != 0) last = Expression(kind, scope, depth);
    if (mark != kind) last = Respelled(kind, last);
    sql += mark == '\0' ? std::string(1, pattern[i]) : mark == '@' ? over : mark == '~' ? TotalOrdering(scope) : last;
  }
  return sql;
}

const Term* Generator::Pick(char kind, const Scope& scope) {
  const Scope* from = &scope;
  while (from->outer != nullptr && (from->terms.empty() || dice_.Percent(6))) from = from->outer;
  std::vector<const Term*> fitting;
  for (const Term& term : from->terms) {
    if (term.kind == kind && (from == &scope || !term.local)) fitting.push_back(&term);
  }
  return fitting.empty() ? nullptr : dice_.Among(fitting);
}

std::string Generator::Leaf(char kind, const Scope& scope) {
  if (const Term* term = Pick(kind, scope); term != nullptr && dice_.Percent(95)) return term->sql;
  const Kind& spec = KindOf(kind);
  const std::string literal = dice_.Percent(10) ? "NULL" : Quoted(dice_.Among(spec.samples));
  return fmt::format("({}::{})", literal, spec.types[0]);
}

std::string Generator::Expression(char kind, const Scope& scope, int depth) {
  if (kind == 'i' && may_fail_ && dice_.Percent(20)) return Failing(scope);
  if (depth > 0 && budget_ > 0 && dice_.Percent(kind == 'a' ? 40 : 14)) return Subquery(kind, scope);
  if (depth <= 0 || dice_.Percent(Pick(kind, scope) == nullptr ? 10 : 60)) return Leaf(kind, scope);
  return "(" + Fill(Choose(dice_, kExpressions, kind), scope, depth - 1) + ")";
}

std::string Generator::Failing(const Scope& scope) {
  std::vector<std::string> poisoned;
  for (const Term& term : scope.terms) {
    if (term.poisoned) poisoned.push_back(term.sql);
  }
  if (poisoned.empty()) return Leaf('i', scope);
  const std::string pattern = dice_.OneOf({"(24 / ($^ - 13))", "replace($^::text, '13', 'x')::int"});
  return "(" + absl::StrReplaceAll(pattern, {{"$^", dice_.Among(poisoned)}}) + ")";
}

std::string Generator::Subquery(char kind, const Scope& scope) {
  const Scope* outer = dice_.Percent(80) ? &scope : nullptr;
  if (kind == 'a' && dice_.Percent(70)) return "(ARRAY(" + Query({.kinds = "i", .ordered = true}, outer) + ")::int[])";
  if (kind == 'i' && dice_.Percent(15)) {
    const std::string name = DeclareFunction("bigint", "c0::bigint", {.kinds = "i", .one_row = true});
    return name + "(" + Leaf('i', scope) + ")";
  }
  if (kind != 'b' || dice_.Percent(8)) return "(" + Query({.kinds = {kind}, .one_row = true}, outer) + ")";
  if (dice_.Percent(40)) {
    const std::string test = dice_.OneOf({"(EXISTS (", "(NOT EXISTS ("});
    return test + Query({.kinds = "i"}, &scope) + "))";
  }
  if (dice_.Percent(50)) outer = nullptr;
  if (dice_.Percent(12)) {
    const std::string test = Fill(dice_.OneOf({"(($i, $t) IN (", "(($i, $t) NOT IN ("}), scope, 0);
    return test + Query({.kinds = "it"}, outer) + "))";
  }
  const char compared = dice_.Among(std::string("iiiitnd"));
  std::string test = "(" + Leaf(compared, scope);
  test += dice_.OneOf({" IN (", " IN (", " NOT IN (", " NOT IN (", " = ANY (", " < ANY (", " >= ALL (", " <> ALL ("});
  return test + Query({.kinds = {compared}}, outer) + "))";
}

std::string Generator::Condition(const Scope& scope) {
  if (budget_ > 0 && dice_.Percent(35)) return Subquery('b', scope);
  return "(" + Fill(Choose(dice_, kExpressions, 'b'), scope, dice_.Percent(40) ? 1 : 0) + ")";
}

// Mostly along a foreign key.
std::string Generator::Link(const Scope& left, const Scope& right) {
  std::vector<std::string> along_keys;
  for (const Term& a : left.terms) {
    for (const Term& b : right.terms) {
      const bool related = a.ids_of == b.ids_of || a.ids_of == kAnyIds || b.ids_of == kAnyIds;
      if (a.ids_of < 0 || b.ids_of < 0 || !related || a.local) continue;
      const bool to_peer = a.sql.ends_with("peer") || b.sql.ends_with("peer");
      const bool to_parent = a.sql.ends_with("parent") != b.sql.ends_with("parent");
      along_keys.insert(along_keys.end(), to_peer ? 1 : to_parent ? 12 : 3, b.sql + " = " + a.sql);
    }
  }
  const Scope visible{.outer = &left};
  const Scope own{.terms = right.terms};
  if (dice_.Percent(8)) {
    const bool lists_own = dice_.Percent(50);
    const std::string element = Leaf('i', lists_own ? own : visible);
    return element + " = ANY (" + Expression('a', lists_own ? visible : own, 1) + ")";
  }
  if (!along_keys.empty() && dice_.Percent(ordinary_ ? 95 : 55)) return dice_.Among(along_keys);
  const char kind = dice_.Among(std::string("iiiiiittncdevf"));
  std::string link = Expression(kind, own, dice_.Percent(30) ? 1 : 0);
  link += dice_.Percent(88) ? " = " : dice_.OneOf({" < ", " IS NOT DISTINCT FROM "});
  return link + Expression(kind, visible, dice_.Percent(30) ? 1 : 0);
}

std::string Generator::Aggregate(char kind, const Scope& scope, const std::string& over) {
  const bool sorts = over.empty() && kSortingAggregates.contains(kind) &&
                     dice_.Percent(kind == 'a' || kind == 'j' ? 80
                                   : ordinary_                ? 12
                                                              : 35);
  // An aggregate of outer columns alone would belong to the outer query.
  const Scope own{.terms = scope.terms, .identity = scope.identity};
  const std::string filter = dice_.Percent(20) ? " FILTER (WHERE " + Expression('b', own, 1) + ")" : "";
  const std::string pattern = Choose(dice_, sorts ? kSortingAggregates : kAggregates, kind);
  return "(" + Fill(pattern, own, dice_.Percent(30) ? 1 : 0, filter + over) + ")";
}

std::string Generator::Ordering(const Scope& scope) {
  const std::string value =
      scope.terms.empty() || dice_.Percent(20) ? Expression('i', scope, 1) : dice_.Among(scope.terms).sql;
  return value + dice_.OneOf({"", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"});
}

std::string Generator::TotalOrdering(const Scope& scope) {
  std::string order = Ordering(scope);
  const std::string direction = dice_.OneOf({"", " DESC"});
  for (const std::string& value : scope.identity) order.append(", ").append(value).append(direction);
  return order;
}

std::string Generator::Frame(const std::string& mode, const char* near, const char* far) {
  const std::vector<std::string> bounds = {
      "UNBOUNDED PRECEDING", fmt::format("{} PRECEDING", far),  fmt::format("{} PRECEDING", near),
      "CURRENT ROW",         fmt::format("{} FOLLOWING", near), fmt::format("{} FOLLOWING", far),
      "UNBOUNDED FOLLOWING"};
  const size_t start = dice_.Below(bounds.size() - 1);
  const size_t end = dice_.Between(std::max<size_t>(start, 1), bounds.size() - 1);
  return fmt::format(" {} BETWEEN {} AND {}{}", mode, bounds[start], bounds[end],
                     dice_.OneOf({"", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"}));
}

// Only one window counts positions: two could number equal rows differently.
void Generator::AddWindows(Scope& scope, const std::string& kinds) {
  const Scope input = scope;
  const auto partition = [&] {
    return dice_.Percent(80) ? "PARTITION BY " + Leaf(dice_.Among(std::string("iiiitnc")), input) : "";
  };
  const int budget = std::exchange(budget_, 0);
  std::string positions = partition();
  positions += " ORDER BY " + TotalOrdering(input);
  for (const char kind : kinds) {
    std::string call;
    if (dice_.Percent(50)) {
      const std::string over = " OVER (" + positions + (dice_.Percent(60) ? Frame("ROWS", "1", "3") : "") + ")";
      call = dice_.Percent(60) ? Fill(Choose(dice_, kPositional, kind), input, 0, over) : Aggregate(kind, input, over);
    } else {
      std::string window = partition();
      const size_t roll = dice_.Below(6);
      if (roll < 3) window += " ORDER BY " + Ordering(input);
      if (roll == 0) window += Frame("GROUPS", "1", "2");
      if (roll == 3 || roll == 4) {
        window += " ORDER BY " + Leaf(dice_.Among(std::string(roll == 3 ? "imf" : "sdp")), input);
        window += dice_.OneOf({"", " DESC", " NULLS FIRST"});
        window += roll == 3 ? Frame("RANGE", "0", "2") : Frame("RANGE", "'12 hours'", "'2 days'");
      }
      const std::string over = " OVER (" + window + ")";
      call = kRanks.contains(kind) && dice_.Percent(40) ? Fill(Choose(dice_, kRanks, kind), input, 0, over)
                                                        : Aggregate(kind, input, over);
    }
    scope.terms.push_back({.sql = "(" + call + ")", .kind = kind, .local = true});
    scope.identity.push_back("(" + call + ")::text");
  }
  budget_ = budget;
}

}  // namespace viewkeeper::differential
