#include <gtest/gtest.h>

#include <set>

#include "tests/unit/sql/support.h"
#include "views/expr/set_function.h"

namespace viewkeeper {
namespace {

// Prints a query's structure, and checks that each slot is set once and read only where it holds a value.
class Outline {
 public:
  explicit Outline(const View& view) : view_(view) {}

  std::string Of(const Query& query) {
    const std::set<Slot> outer = readable_;
    std::string text;
    for (const Source& source : query.sources) text += OfSource(source);
    text += Conjuncts("where", query.where);
    EXPECT_LE(query.grouping.has_value() + query.windowing.has_value() + query.pick.has_value(), 1);
    if (query.grouping) text += OfGrouping(*query.grouping, outer);
    if (query.windowing) {
      text += Keys(query.windowing->partition) + Keys(query.windowing->order) + " window";
      for (const WindowCall& call : query.windowing->calls) {
        text += Read(call.args) + Read(call.aggregate.args);
        Set(call.slot);
      }
    }
    if (query.pick) {
      text += Keys(query.pick->partition) + Keys(query.pick->order) + " pick";
      if (query.pick->limit) text += std::to_string(*query.pick->limit);
    }
    text += Conjuncts("having", query.having);
    text += Read(query.outputs);
    readable_ = outer;
    return text.empty() ? text : text.substr(1);
  }

 private:
  void Set(Slot slot) {
    EXPECT_LT(slot, view_.slot_count);
    EXPECT_TRUE(set_.insert(slot).second) << "slot " << slot << " is set twice";
    readable_.insert(slot);
  }

  std::string Read(const std::vector<ExprPtr>& exprs) {
    std::string text;
    for (const ExprPtr& expr : exprs) {
      EXPECT_TRUE(expr->kind != Expr::Kind::kColumn || readable_.contains(expr->slot)) << "slot " << expr->slot;
      text += expr->is_subquery() ? " [" + Of(*expr->query) + "]" : Read(expr->args);
    }
    return text;
  }

  std::string Keys(const std::vector<SortKey>& keys) {
    std::string text;
    for (const SortKey& key : keys) text += Read({key.value});
    return text;
  }

  std::string Conjuncts(const std::string& word, const std::vector<ExprPtr>& conjuncts) {
    return conjuncts.empty() ? "" : " " + word + std::to_string(conjuncts.size()) + Read(conjuncts);
  }

  std::string OfSource(const Source& source) {
    std::string text = (source.left_join ? " left " : " ") + source.alias;
    for (const auto& function : source.functions) text += "<" + function->name + Read(function->args) + ">";
    if (source.kind == Source::Kind::kRecursive) text += "*";
    for (const QueryPtr& query : source.queries) {
      EXPECT_EQ(query->outputs.size(), source.columns.size());
      text += "(" + Of(*query) + ")";
    }
    for (const ExprPtr& column : source.columns) Set(column->slot);
    return text + Conjuncts("on", source.on);
  }

  std::string OfGrouping(const Grouping& grouping, const std::set<Slot>& outer) {
    std::string text = " group";
    for (const GroupKey& key : grouping.keys) text += (key.dependent ? ".d" : ".k") + Read({key.value});
    for (const AggregateCall& call : grouping.calls) text += "." + call.aggregate.name + Read(call.aggregate.args);
    readable_ = outer;
    for (const GroupKey& key : grouping.keys) Set(key.slot);
    for (const AggregateCall& call : grouping.calls) Set(call.slot);
    return text;
  }

  const View& view_;
  std::set<Slot> set_;
  std::set<Slot> readable_;
};

// As PostgreSQL 15 describes the same views.
constexpr std::pair<const char*, const char*> kColumns[] = {
    {"SELECT * FROM volumes", "id integer, order_id bigint, code text, kg numeric(6,3), grams numeric"},
    {"SELECT 1, 'a' AS s, NULL AS n, 3000000000 AS big, 1.5 AS d, -2147483648 AS least",
     "?column? integer, s text, n text, big bigint, d numeric, least integer"},
    {"SELECT id::text, '1'::int, (freight + 1)::numeric(5,1), CASE WHEN true THEN 1 END, CASE WHEN true THEN 1 ELSE "
     "client END FROM orders",
     "id text, int4 integer, numeric numeric(5,1), case integer, client integer"},
    {"SELECT count(*), sum(id), avg(client), max(code), coalesce(min(freight), 0), GROUPING(state) FROM orders GROUP "
     "BY state",
     "count bigint, sum numeric, avg numeric, max text, coalesce numeric, grouping integer"},
    {"SELECT (SELECT kg FROM volumes), EXISTS (SELECT), ARRAY(SELECT code FROM orders), nullif(1, 2), greatest(1, 2.5)",
     "kg numeric(6,3), exists boolean, array character varying(8)[], nullif integer, greatest numeric"},
    {"SELECT tags[1], (o).code, o, tags[2:] AS rest FROM orders o",
     "tags text, code character varying(8), o orders, rest text[]"},
    {"SELECT o.*::public.orders AS o FROM orders o", "o orders"},
    {"SELECT CURRENT_DATE, now(), LOCALTIMESTAMP(0)",
     "current_date date, now timestamp with time zone, localtimestamp timestamp(0) without time zone"},
    {"SELECT * FROM (SELECT id, code FROM orders) o JOIN (SELECT kg, id FROM volumes) v USING (id)",
     "id bigint, code character varying(8), kg numeric(6,3)"},
    {"SELECT code, freight, code AS same FROM orders UNION SELECT code, kg, 'x' FROM volumes",
     "code character varying, freight numeric, same character varying"},
    {"SELECT code FROM orders UNION ALL SELECT code FROM orders", "code character varying(8)"},
    {"SELECT * FROM (VALUES (1, 'a'), (2.5, NULL)) v (n)", "n numeric, column2 text"},
    {"SELECT t.*, e.*, g.* FROM orders, unnest(tags) WITH ORDINALITY t, jsonb_array_elements(doc) e, "
     "generate_series(1, 2) g",
     "t text, ordinality bigint, value jsonb, g integer"},
    {"SELECT r.* FROM orders, jsonb_to_recordset(doc) r (lo numeric(4,1), name text)", "lo numeric(4,1), name text"},
    {"SELECT rank() OVER (), ntile(2) OVER (), cume_dist() OVER (), lag(freight, 1, 0) OVER (), sum(client) OVER () "
     "FROM orders",
     "rank bigint, ntile integer, cume_dist double precision, lag numeric, sum bigint"},
    {"SELECT twice(1), twice(extra => 1, n => 2) AS named, p.* FROM parcels(1) p",
     "twice bigint, named bigint, parcel integer, kg numeric"},
};

TEST(Queries, HavePostgresColumnNamesAndTypes) {
  for (const auto& [query, columns] : kColumns) {
    const Result<Catalog> catalog = LoadView(query);
    ASSERT_EQ(Outcome(catalog), "loaded") << query;
    EXPECT_EQ(Listing(catalog->views[0].columns), columns) << query;
  }
}

// (...) is a query in FROM, [...] one in an expression, and the number after where, on or having counts conjuncts.
constexpr std::pair<const char*, const char*> kOutlines[] = {
    {"SELECT 1 FROM orders o JOIN volumes v ON (o.id, o.code) = (v.order_id, v.code) WHERE NOT (kg > 1 OR client = 2)",
     "o v where4"},
    {"SELECT 1 FROM orders o LEFT JOIN volumes v ON v.order_id = o.id AND true", "o left v on1"},
    {"SELECT 1 FROM orders o JOIN volumes v USING (code) RIGHT JOIN places p ON p.id = v.id",
     "p left (o v where1) on1"},
    {"SELECT id FROM orders o FULL JOIN volumes v USING (id)", "(o left v on1)(v where1 [o where1])"},
    {"SELECT o.id, o.code, count(*), (SELECT o.client) FROM orders o GROUP BY o.id HAVING count(*) > 1 ORDER BY 3",
     "o group.k.d.d.count having1 []"},
    {"SELECT client FROM orders GROUP BY client ORDER BY sum(freight) LIMIT 3", "(orders group.k.sum) pick3"},
    {"SELECT client, count(*) FROM orders GROUP BY ROLLUP (client)", "(orders group.count)(orders group.k.count)"},
    {"SELECT DISTINCT client, code FROM orders", "orders group.k.k"},
    {"SELECT DISTINCT ON (client) id FROM orders ORDER BY client, id LIMIT 5", "(orders pick1) pick5"},
    {"SELECT ARRAY(SELECT id FROM volumes ORDER BY kg)", "[volumes pick]"},
    {"SELECT 1 FROM orders WHERE client IN (SELECT kg FROM volumes)", "orders where1 [volumes where1]"},
    {"SELECT 1 FROM orders WHERE id NOT IN (SELECT order_id FROM volumes)", "orders where1 [volumes where1]"},
    {"SELECT 1 FROM orders WHERE client NOT IN (SELECT kg FROM volumes)",
     "orders where3 [volumes where1] [volumes] [volumes where1]"},
    {"SELECT 1 FROM places LEFT JOIN orders o ON true WHERE o.id NOT IN (SELECT id FROM volumes)",
     "places left o where2 [volumes where1] [volumes]"},
    {"SELECT id IN (SELECT max(id) FROM volumes) FROM orders",
     "orders [(volumes group.max) where1] [(volumes group.max) where1]"},
    {"SELECT (SELECT id FROM volumes) BETWEEN 1 AND 2", "[volumes] [volumes]"},
    {"SELECT (SELECT sum(o.client)) FROM orders o", "o group.sum []"},
    {"WITH w AS (SELECT client, count(*) n, max(id) FROM orders GROUP BY 1) SELECT a.n FROM w a, w b",
     "a(orders group.k.count) b(orders group.k)"},
    {"SELECT id FROM (SELECT *, (SELECT 1 FROM orders) FROM places) p", "p(places)"},
    {"SELECT id FROM orders UNION ALL SELECT id FROM volumes UNION SELECT 1", "(orders)(volumes)() group.k"},
    {"SELECT id FROM orders EXCEPT ALL SELECT id FROM volumes",
     "((orders)(volumes) group.k.sum.sum) <generate_series>"},
    {"SELECT rank() OVER w, lag(id) OVER w, sum(id) OVER () FROM orders WINDOW w AS (ORDER BY id)",
     "(orders window) window"},
    {"SELECT unnest(tags), count(*) FROM orders GROUP BY 1", "orders <unnest> group.k.count"},
    {"SELECT unnest(tags), generate_series(1, generate_series(1, 2)) FROM orders",
     "orders <unnest><generate_series> <generate_series>"},
    {"WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r x WHERE n < 3) TABLE r", "r(r*()(x where1))"},
    {"SELECT twice(client), p.kg FROM orders, parcels(id) p", "orders p(volumes where1)"},
};

TEST(Queries, AreLoweredToFewForms) {
  for (const auto& [query, outline] : kOutlines) {
    SCOPED_TRACE(query);
    const Result<Catalog> catalog = LoadView(query);
    ASSERT_EQ(Outcome(catalog), "loaded");
    const View& view = catalog->views[0];
    EXPECT_EQ(Outline(view).Of(*view.query), outline);
  }
}

TEST(Queries, ComputeAGeneratedColumnOnlyForARowThatIsThere) {
  const auto output = [](const std::string& from) {
    return LoadView("SELECT grams FROM " + from).OrThrow().views[0].query->outputs[0];
  };
  EXPECT_EQ(output("volumes")->function->name, "*");
  EXPECT_EQ(output("orders LEFT JOIN volumes ON false")->kind, Expr::Kind::kCase);
}

}  // namespace
}  // namespace viewkeeper
