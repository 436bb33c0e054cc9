#include <gtest/gtest.h>

#include <algorithm>

#include "views/plan/explain.h"
#include "views/plan/fan_out.h"
#include "views/plan/fingerprint.h"
#include "views/plan/planner.h"
#include "views/plan/stage_text.h"
#include "views/sql/schema_loader.h"

namespace viewkeeper {
namespace {

using enum FanOut::Extent;

constexpr const char* kTables = R"(
  CREATE TABLE carriers (id int PRIMARY KEY, name text);
  CREATE TABLE orders (id int PRIMARY KEY, carrier_id int REFERENCES carriers, client int, freight numeric, tags text[]);
  CREATE TABLE volumes (id int PRIMARY KEY, order_id int NOT NULL REFERENCES orders ON DELETE CASCADE,
                        kg numeric, length float8, at timestamptz);
  CREATE TABLE scans (volume_id int REFERENCES volumes ON DELETE CASCADE, n int, at timestamptz, PRIMARY KEY (volume_id, n));
)";

Result<Plan> PlanOfSchema(const std::string& views) {
  Result<Catalog> catalog = LoadSchema({{"schema.sql", kTables + views}}, Conventions());
  if (!catalog.ok()) return catalog.error();
  return MakePlan(std::move(*catalog), {});
}

Plan PlanOf(const std::string& select) { return PlanOfSchema("CREATE MATERIALIZED VIEW v AS " + select).OrThrow(); }

TEST(DerivedKey, IsFoundExactlyWhereRowsCannotRepeat) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"SELECT client, id FROM orders", "id"},
      {"SELECT client FROM orders", "none"},
      {"SELECT n, volume_id FROM scans", "n, volume_id"},
      {"SELECT volume_id FROM scans WHERE n = 1", "volume_id"},
      {"SELECT o.id AS o, v.id AS v FROM orders o JOIN volumes v ON v.order_id = o.id", "v"},
      {"SELECT o.id FROM orders o JOIN volumes v ON v.order_id = o.id", "none"},
      {"SELECT o.id AS o, v.id AS v FROM orders o LEFT JOIN volumes v ON v.order_id = o.id", "o, v"},
      {"SELECT v.id FROM orders o LEFT JOIN volumes v ON v.order_id = o.id", "none"},
      {"SELECT o.id, c.name FROM orders o LEFT JOIN carriers c ON c.id = o.carrier_id", "id"},
      {"SELECT o.id FROM orders o FULL JOIN carriers c ON c.id = o.carrier_id", "none"},
      {"SELECT count(*), client FROM orders GROUP BY client", "client"},
      {"SELECT count(*) FROM orders GROUP BY client", "none"},
      {"SELECT count(*) FROM orders", ""},
      {"SELECT client, count(*) FROM orders GROUP BY ROLLUP (client)", "none"},
      {"SELECT DISTINCT ON (client) client, freight FROM orders ORDER BY client, id", "client"},
      {"SELECT id FROM orders UNION ALL SELECT id FROM volumes", "none"},
      {"SELECT id FROM orders UNION SELECT id FROM volumes", "id"},
      {"SELECT o.id, c.id AS c FROM orders o JOIN carriers c ON c.name = ANY (tags)", "id, c"},
      {"SELECT o.id, c.id AS c FROM orders o LEFT JOIN carriers c ON c.name = ANY (tags)", "id, c"},
      {"SELECT id, tag FROM orders, unnest(tags) tag", "none"},
      {"SELECT id, tag, n FROM orders, unnest(tags) WITH ORDINALITY t(tag, n)", "id, n"},
  };
  for (const auto& [select, expected] : cases) {
    const Plan plan = PlanOf(select);
    const std::optional<std::vector<uint32_t>>& key = plan.views[0].key;
    EXPECT_EQ(key ? ColumnList(plan.catalog.views[0].columns, *key) : "none", expected) << select;
  }
}

// Whether a change to the table recomputes one key of each stage that reads it, and each from a few rows.
bool IsCheap(const Plan& plan, const std::string& table) {
  const auto reads_few = [&](const Block& block, const auto& self) -> bool {
    const bool stops = block.shortcut || (block.pick && block.pick->order.empty());
    return std::ranges::all_of(block.steps, [&](const Step& step) {
      if (step.kind != Source::Kind::kTable)
        return std::ranges::all_of(step.blocks, [&](const Block& nested) { return self(nested, self); });
      const RelationPlan& relation = plan.relations[step.relation];
      return stops || step.path.kind == Path::Kind::kKey ||
             (step.path.kind == Path::Kind::kGroup && relation.key == relation.group);
    });
  };
  return std::ranges::all_of(plan.stages, [&](const StagePlan& stage) {
    return reads_few(stage.block, reads_few) &&
           std::ranges::all_of(stage.subplans, [&](const Block& block) { return reads_few(block, reads_few); }) &&
           std::ranges::none_of(stage.triggers, [&](const TriggerPlan& trigger) {
             return plan.relations[trigger.relation].name == "public." + table &&
                    trigger.target != TriggerPlan::Target::kStageKey;
           });
  });
}

TEST(FanOut, OfOneRowDoesNotGrowWithItsSiblings) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"orders", "SELECT client, count(DISTINCT carrier_id), max(freight), stddev(freight) FROM orders GROUP BY 1"},
      {"orders", "SELECT * FROM orders ORDER BY freight DESC LIMIT 100"},
      {"orders",
       "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY client ORDER BY freight) n FROM orders) r WHERE n < 4"},
      {"orders", "SELECT c.name, o.id FROM carriers c LEFT JOIN orders o ON o.carrier_id = c.id"},
      {"orders", "SELECT c.name, sum(freight) FROM carriers c LEFT JOIN orders o ON o.carrier_id = c.id GROUP BY c.id"},
      {"volumes", "SELECT o.client, v.kg FROM orders o LEFT JOIN volumes v ON v.order_id = o.id"},
      {"volumes",
       "SELECT o.client, kg FROM orders o LEFT JOIN (SELECT * FROM volumes WHERE kg > 1) v ON order_id = o.id"},
      {"volumes", "SELECT o.id FROM orders o LEFT JOIN volumes v ON v.order_id = o.id WHERE v.id IS NULL"},
      {"volumes",
       "SELECT o.client, count(*), sum(kg) FROM orders o LEFT JOIN volumes v ON v.order_id = o.id GROUP BY o.id"},
      {"volumes", "SELECT o.client, min(at) FROM orders o JOIN volumes v ON v.order_id = o.id GROUP BY o.id"},
      {"volumes", "SELECT id, (SELECT count(*) FROM volumes WHERE order_id = o.id AND at > now()) FROM orders o"},
      {"volumes", "SELECT id FROM orders o WHERE EXISTS (SELECT FROM volumes WHERE kg = o.freight)"},
      {"volumes", R"(SELECT o.id, kg FROM orders o LEFT JOIN (
                       SELECT order_id, kg, row_number() OVER (PARTITION BY order_id ORDER BY at) n FROM volumes
                     ) first ON order_id = o.id AND n = 1)"},
      {"scans",
       R"(WITH seen AS (SELECT order_id, max(s.at) AS at FROM scans s JOIN volumes v ON v.id = volume_id GROUP BY 1)
                   SELECT o.id, at FROM orders o LEFT JOIN seen ON order_id = o.id)"},
      {"scans", R"(SELECT o.id, count(s.n) FROM orders o LEFT JOIN volumes v ON order_id = o.id
                   LEFT JOIN scans s ON volume_id = v.id GROUP BY o.id)"},
  };
  for (const auto& [table, select] : cases) {
    const Plan plan = PlanOf(select);
    EXPECT_TRUE(IsCheap(plan, table)) << Explain(plan);
  }
}

TEST(FanOut, WarnsOfWorkThatGrows) {
  struct Case {
    std::string select;
    FanOut::Extent worst;
    std::string warning;  // A part of its text or hint. Empty for none.
  };
  const std::vector<Case> cases = {
      {"SELECT client, sum(freight) FROM orders GROUP BY 1", kOneKey, ""},
      {"SELECT o.client, count(v.id) FROM orders o LEFT JOIN volumes v ON order_id = o.id GROUP BY o.id", kOneKey, ""},
      {"SELECT o.id, ARRAY(SELECT kg FROM volumes WHERE order_id = o.id) FROM orders o", kSiblings, ""},
      {"SELECT o.id, name FROM orders o JOIN carriers c ON c.id = carrier_id", kSharedValue,
       "a change to public.carriers recomputes every row of public.orders"},
      {"SELECT o.id, c.id AS c FROM orders o JOIN carriers c ON c.name = ANY (tags)", kSharedValue, "that it joins"},
      {"SELECT c.id, count(o.id) FROM carriers c LEFT JOIN orders o ON c.name = ANY (tags) GROUP BY 1", kSharedValue,
       "that it joins"},
      {"SELECT o.id, ARRAY(SELECT id FROM carriers WHERE name = ANY (tags)) FROM orders o", kSharedValue,
       "that it joins"},
      {"SELECT order_id, sum(length) FROM volumes GROUP BY 1", kSharedValue, "cast them to numeric"},
      {"SELECT client, mode() WITHIN GROUP (ORDER BY freight) FROM orders GROUP BY 1", kSharedValue, "mode() cannot"},
      {"SELECT id, sum(freight) OVER (ORDER BY id) FROM orders", kWholeView, "PARTITION BY"},
      {"SELECT o.id, name FROM orders o JOIN carriers c ON c.id < carrier_id", kWholeView, "recomputes the whole view"},
      {R"(WITH RECURSIVE r AS (SELECT id FROM orders WHERE client IS NULL UNION SELECT o.id FROM orders o JOIN r ON client = r.id)
          SELECT * FROM r)",
       kWholeView, "recursion"},
  };
  for (const auto& [select, worst, expected] : cases) {
    const Plan plan = PlanOf(select);
    const FanOut fan_out = FindFanOut(plan, 0);
    std::string warnings;
    for (const FanOut::Warning& warning : fan_out.warnings) warnings += warning.text + warning.hint;
    EXPECT_EQ(fan_out.worst, worst) << Explain(plan);
    EXPECT_TRUE(expected.empty() ? warnings.empty() : warnings.find(expected) != std::string::npos) << Explain(plan);
  }
}

TEST(Explain, UsesTheQuerysOwnNames) {
  const std::string text = Explain(PlanOf(R"(
    SELECT o.id, count(*) + 1 AS n FROM orders o JOIN volumes p ON p.order_id = o.id WHERE o.client > 0 GROUP BY o.id)"));
  EXPECT_EQ(text.substr(0, text.find("\n\n")), R"(view v
  key: id
  plan of v, for each key:
    read public.orders where id = $1
      matching (o.client > 0)
    join the rows of:
      read public.volumes where order_id = o.id
      aggregate, kept by deltas once the group is large
        count(*)
    compute n = (count(*) + 1)
  worst fan-out: one key)");
}

TEST(Fingerprint, IgnoresAliasesAndNothingElse) {
  const auto of = [](const std::string& select) { return Fingerprint(PlanOf(select), 0); };
  const auto counting = [&](const char* alias, const char* column) {
    return of(fmt::format(
        "SELECT id, (SELECT sum({0}.client + {0}.carrier_id) FROM orders {0} WHERE {0}.{1} = c.id) FROM carriers c",
        alias, column));
  };
  EXPECT_EQ(counting("o", "client"), counting("other", "client"));
  EXPECT_NE(counting("o", "client"), counting("o", "carrier_id"));
  const auto grouping = [&](const char* alias) {
    return of(
        fmt::format("SELECT client, mode() WITHIN GROUP (ORDER BY kg), {0}.at FROM orders o JOIN volumes {0} ON "
                    "order_id = o.id GROUP BY 1, 3",
                    alias));
  };
  EXPECT_EQ(grouping("v"), grouping("parcel"));
  const std::string padding(200, ' ');
  EXPECT_NE(of("SELECT name || '" + padding + "a' AS x FROM carriers"),
            of("SELECT name || '" + padding + "b' AS x FROM carriers"));
}

TEST(Planner, TakesWideInput) {
  for (const char* join : {"JOIN", "LEFT JOIN"}) {
    for (const char* ending : {"", " GROUP BY v0.id"}) {
      std::string select = fmt::format("SELECT v0.id, {} FROM volumes v0", *ending == '\0' ? "v30.kg" : "sum(v30.kg)");
      for (int i = 1; i <= 30; ++i)
        select += fmt::format(" {0} volumes v{1} ON v{1}.order_id = v{2}.id", join, i, i / 2);
      EXPECT_LT(PlanOf(select + ending).stages.size(), 40);
    }
  }
  std::string views;
  for (int i = 0; i < 200; ++i) {
    views += fmt::format(
        "CREATE MATERIALIZED VIEW v{0} AS SELECT o.id, sum(kg) + {0} AS kg FROM orders o LEFT JOIN volumes p ON "
        "order_id = o.id GROUP BY o.id;",
        i);
  }
  EXPECT_EQ(PlanOfSchema(views).OrThrow().stages.size(), 200);
}

TEST(Planner, RefusesAJoinPastItsLimit) {
  std::string sql = "CREATE MATERIALIZED VIEW v AS SELECT c0.id FROM carriers c0";
  for (int i = 1; i <= 100; ++i) sql += fmt::format(", carriers c{}", i);
  const Result<Plan> plan = PlanOfSchema(sql);
  ASSERT_FALSE(plan.ok());
  EXPECT_EQ(plan.error().sqlstate, sqlstate::kLimitExceeded);
  EXPECT_EQ(plan.error().message, "a query has inner joins of over 100 tables");
}

}  // namespace
}  // namespace viewkeeper
