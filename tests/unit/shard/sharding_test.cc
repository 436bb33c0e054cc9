#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "tests/unit/shard/depot.h"

namespace viewkeeper {
namespace {

using testing::HasSubstr;

// The view `v` over the same random rows, or over a shard's part of them.
Lines RowsOf(const Schema& schema, const std::optional<ShardScope>& scope) {
  std::mt19937 random(7);
  ChangeBatch batch(schema.tables());
  const ChangeHeader header{.origin = batch.AddOrigin("shop", 0, "shop", "")};
  for (uint32_t table = 0; table < schema.tables().size(); ++table) {
    const TableLayout& layout = schema.tables()[table];
    for (int id = 1; id <= (layout.name == "carriers" ? 14 : layout.name == "orders" ? 12 : 60); ++id) {
      std::vector<Value> row = {Value::Int(id)};
      while (row.size() < layout.columns.size()) row.push_back(Value::Int(1 + static_cast<int64_t>(random() % 14)));
      if (!scope || ShardRowFilter(*scope, layout).Keeps(row)) batch.Add(header, table, row);
    }
  }
  const std::unique_ptr<Engine> engine = EngineInMemory(schema);
  engine->Apply(batch).OrThrow();
  engine->Commit().OrThrow();
  return RowsOfView(*engine, "v");
}

Schema WithView(const std::string& select) { return DepotSchema("CREATE MATERIALIZED VIEW v AS " + select + ";"); }

void ExpectShardsToHoldTheWhole(const Schema& schema) {
  const Result<Sharding> sharding = DepotSharding(schema);
  ASSERT_TRUE(sharding.ok()) << sharding.error().ToString();
  ASSERT_TRUE(sharding->views.back().is_divided);
  Lines together;
  for (int32_t partition = 0; partition < 3; ++partition) {
    const Lines part = RowsOf(schema, DepotScope(schema, partition));
    together.insert(together.end(), part.begin(), part.end());
  }
  EXPECT_FALSE(together.empty());
  EXPECT_THAT(together, testing::UnorderedElementsAreArray(RowsOf(schema, std::nullopt)));
}

TEST(ShardingTest, ShardsTogetherHoldWhatOneStoreWould) {
  for (const char* select : {
           "SELECT * FROM orders ORDER BY client",
           "SELECT o.id, c.rank FROM carriers c JOIN orders o ON o.carrier_id = c.id",
           "SELECT o.id, p.id AS parcel FROM orders o LEFT JOIN parcels p ON p.order_id = o.id",
           "SELECT p.id, e.id AS event FROM parcels p, events e, orders o WHERE p.order_id = o.id AND o.id = "
           "e.order_id",
           "SELECT order_id, sum(weight) FROM parcels GROUP BY order_id HAVING count(*) > 1",
           "SELECT p.id, count(e.id) FROM parcels p LEFT JOIN events e ON e.order_id = p.order_id GROUP BY p.id",
           "SELECT DISTINCT ON (order_id) * FROM events ORDER BY order_id, parcel_id, id",
           "SELECT id, rank() OVER (PARTITION BY order_id ORDER BY weight) FROM parcels",
           "SELECT o.id, t.n FROM orders o LEFT JOIN (SELECT order_id, count(*) AS n FROM events GROUP BY 1) t ON "
           "t.order_id = o.id",
           "SELECT o.id, l.weight FROM orders o, LATERAL (SELECT weight FROM parcels WHERE order_id = o.id ORDER BY id "
           "LIMIT 2) l",
           "SELECT id, (SELECT max((SELECT count(*) FROM events e WHERE e.order_id = p.order_id)) FROM parcels p WHERE "
           "p.order_id = o.id) FROM orders o",
           "SELECT id FROM orders WHERE id IN (SELECT order_id FROM parcels WHERE weight > 11)",
           "SELECT id FROM parcels p WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = p.order_id)",
           "SELECT id FROM orders WHERE client > (SELECT avg(rank) FROM carriers)",
           "SELECT order_id, count(*) FROM (SELECT order_id FROM parcels UNION ALL SELECT order_id FROM events) u "
           "GROUP BY 1",
           "SELECT o.id, p.id AS parcel FROM orders o FULL JOIN parcels p ON p.order_id = o.id",
           "SELECT order_id, (SELECT client FROM orders o WHERE o.id = p.order_id) FROM parcels p GROUP BY order_id",
       }) {
    SCOPED_TRACE(select);
    ExpectShardsToHoldTheWhole(WithView(select));
  }
  ExpectShardsToHoldTheWhole(DepotSchema(R"(
    CREATE MATERIALIZED VIEW w AS SELECT order_id, sum(weight) AS kg FROM parcels GROUP BY order_id;
    CREATE MATERIALIZED VIEW v AS SELECT o.id, kg FROM orders o JOIN w ON w.order_id = o.id;)"));
}

TEST(ShardingTest, AViewThatCrossesOrdersIsRefusedWithTheReason) {
  for (const auto& [select, reason] : std::vector<std::pair<std::string, std::string>>{
           {"SELECT count(*) FROM orders", "an aggregate"},
           {"SELECT client, count(*) FROM orders GROUP BY client", "an aggregate"},
           {"SELECT DISTINCT client FROM orders", "DISTINCT"},
           {"SELECT order_id, count(*) FROM parcels GROUP BY ROLLUP (order_id)", "an aggregate"},
           // The orders without parcels would make one group in each shard.
           {"SELECT p.order_id, count(*) FROM orders o LEFT JOIN parcels p ON p.order_id = o.id GROUP BY 1",
            "an aggregate"},
           {"SELECT p.id, count(*) FROM orders o LEFT JOIN parcels p ON p.order_id = o.id GROUP BY 1", "an aggregate"},
           {"SELECT id, rank() OVER (PARTITION BY client ORDER BY id) FROM orders", "a window"},
           {"SELECT id FROM orders ORDER BY id LIMIT 3", "a LIMIT"},
           {"SELECT p.id, e.id AS event FROM parcels p JOIN events e ON e.parcel_id = p.id",
            "public.events is not joined"},
           {"SELECT a.id, b.id AS other FROM orders a JOIN orders b ON b.id = a.id + 1", "public.orders is not joined"},
           {"SELECT o.id FROM orders o JOIN parcels p ON p.order_id = o.id OR p.weight = 1", "not joined"},
           // An outer join's condition need not hold.
           {"SELECT o.id, e.id AS event FROM orders o LEFT JOIN parcels p ON p.order_id = o.id AND o.client = o.id "
            "JOIN events e ON e.order_id = o.client",
            "not joined"},
           {"SELECT c.id, o.id AS o FROM carriers c LEFT JOIN orders o ON o.carrier_id = c.id", "an outer join"},
           {"SELECT id FROM carriers c WHERE EXISTS (SELECT FROM orders WHERE carrier_id = c.id)", "a subquery"},
           {"SELECT id FROM orders o WHERE id NOT IN (SELECT order_id FROM parcels)", "public.parcels"},
           {"SELECT id, (SELECT count(*) FROM orders x WHERE x.client = o.client) FROM orders o", "public.orders"},
           {"SELECT id FROM orders UNION ALL SELECT id FROM carriers", "it unites"},
           {"WITH RECURSIVE r AS (SELECT id FROM orders UNION SELECT id / 2 FROM r) SELECT * FROM r",
            "a recursive query"},
       }) {
    const Result<Sharding> sharding = DepotSharding(WithView(select));
    ASSERT_FALSE(sharding.ok()) << select;
    EXPECT_THAT(sharding.error().message, testing::AllOf(HasSubstr("view v crosses shards"), HasSubstr(reason)))
        << select;
    EXPECT_THAT(sharding.error().place, HasSubstr("depot.sql"));
  }
}

TEST(ShardingTest, AViewOfOtherTablesIsWholeInEachShard) {
  const Schema schema = WithView("SELECT rank, count(*) FROM carriers GROUP BY rank");
  EXPECT_FALSE(DepotSharding(schema)->views[0].is_divided);
  EXPECT_EQ(RowsOf(schema, DepotScope(schema, 1)), RowsOf(schema, std::nullopt));
}

TEST(ShardingTest, RetentionMustFollowTheRootsKey) {
  const std::string view = "CREATE MATERIALIZED VIEW v AS SELECT * FROM events;";
  EXPECT_TRUE(DepotSharding(DepotSchema(view, {"orders=client > 1"})).ok());
  const Result<Sharding> sharding = DepotSharding(
      DepotSchema("ALTER TABLE events ADD FOREIGN KEY (parcel_id) REFERENCES parcels;" + view, {"orders=client > 1"}));
  ASSERT_FALSE(sharding.ok());
  EXPECT_THAT(sharding.error().message, HasSubstr("from public.events to public.parcels"));
}

TEST(ShardingTest, RootsAreHashedAsJavaDoes) {
  const auto hash = [](TypeId type, Value value) { return PartitionOfRoot({Type::Of(type)}, {&value, 1}, INT32_MAX); };
  EXPECT_EQ(hash(TypeId::kInt8, Value::Int((int64_t{5} << 32) + 3)), 6);
  EXPECT_EQ(hash(TypeId::kInt8, Value::Int(-2)), 1);
  EXPECT_EQ(hash(TypeId::kInt4, Value::Int(-2)), INT32_MAX - 1);
  EXPECT_EQ(hash(TypeId::kText, Value::Bytes("abc")), 96354);
  EXPECT_EQ(hash(TypeId::kText, Value::Bytes("😀")), 0xD83D * 31 + 0xDE00);
  const Value greatest = Value::Int(INT32_MAX);
  EXPECT_EQ(PartitionOfRoot({Type::Of(TypeId::kInt4)}, {&greatest, 1}, 12), 0);
}

}  // namespace
}  // namespace viewkeeper
