#include <gtest/gtest.h>

#include "tests/unit/session/shop.h"

namespace viewkeeper {
namespace {

std::string Repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Select, GivesTheRows) {
  ServedShop shop;
  Client client(shop);
  ExpectOutcomes(
      client,
      {
          {"SELECT * FROM sales WHERE id = 2", "2|2|SENT|2|3.00|order 2|large"},
          {"SELECT id FROM public.sales WHERE id = 99 OR id = NULL", ""},
          {"SELECT id FROM sales WHERE id = 5000000000", ""},
          {"SELECT id FROM sales WHERE id = 2.0", "2"},
          {"SELECT id FROM sales WHERE id IN (5, 1, 5, NULL, 9)", "1; 5"},
          {"SELECT id FROM sales WHERE id = ANY ('{3,2,NULL,2}') ORDER BY id DESC", "3; 2"},
          {"SELECT id FROM sales WHERE id = ANY (NULL)", ""},
          {"SELECT id FROM sales WHERE id > 2 AND id < 5", "3; 4"},
          {"SELECT id FROM sales WHERE 5 <= id", "5; 6"},
          {"SELECT id FROM sales WHERE id BETWEEN 5 AND 2", ""},
          {"SELECT id FROM sales WHERE client IS NULL", "3; 6"},
          {"SELECT id FROM sales WHERE client > 1", "2; 5"},
          {"SELECT id FROM sales ORDER BY client DESC, id DESC", "6; 3; 5; 2; 4; 1"},
          {"SELECT id FROM sales ORDER BY client NULLS FIRST, id LIMIT 3", "3; 6; 1"},
          {"SELECT id FROM sales WHERE status = 'SENT' AND total < 3 ORDER BY total", "4"},
          {"SELECT id FROM sales WHERE status IN ('SENT', 'OPEN') ORDER BY status, total DESC, id", "3; 1; 5; 2; 6; 4"},
          {"SELECT id FROM sales WHERE status = 'OPEN' AND total IN (1.5, 4.5) ORDER BY total, id DESC", "5; 1; 3"},
          {"SELECT id FROM sales WHERE size = 'large' ORDER BY note DESC OFFSET 1", "3; 2"},
          {"SELECT * FROM counts WHERE (status, parcels) > ('OPEN', 1) ORDER BY 1, 2 LIMIT 2", "OPEN|3|1; SENT|0|1"},
          {"SELECT n FROM counts WHERE status IN ('OPEN', 'SENT') AND parcels IN (1, 2)", "2; 2"},
          {"SELECT status FROM statuses WHERE status = 'OPEN'", "OPEN; OPEN; OPEN"},
          {"SELECT max(id), min(note), max(note), count(DISTINCT client) FROM sales", "6|order 1|order 6|2"},
          {"SELECT (SELECT max(client) FROM sales), (SELECT min(id) FROM sales WHERE id > 9)", "2|"},
          {"SELECT count(*), string_agg(note, ',' ORDER BY id) FROM sales WHERE id > 9", "0|"},
          {"SELECT status, sum(total), array_agg(id ORDER BY id DESC) FROM sales GROUP BY 1",
           "OPEN|7.50|{5,3,1}; SENT|6.00|{6,4,2}"},
          {"SELECT client, count(*) FROM sales GROUP BY ROLLUP (client) HAVING count(client) > 0 ORDER BY 1",
           "1|2; 2|2; |6"},
          {"SELECT DISTINCT ON (status) note FROM sales ORDER BY status, id DESC", "order 5; order 6"},
          {"SELECT lag(upper(note)) OVER (ORDER BY id) FROM sales LIMIT 3", "; ORDER 1; ORDER 2"},
          {"SELECT s.id, name FROM sales s JOIN people p ON p.id = s.client WHERE s.id < 4 ORDER BY 1",
           "1|ann; 2|joão"},
          {"SELECT name, count(s.id) FROM people p LEFT JOIN sales s ON s.parcels = p.id + 1 GROUP BY 1",
           "ann|2; joão|1; zoe|0"},
          {"SELECT s.id, p.id FROM sales s FULL JOIN people p ON p.id = s.id + 4 WHERE s.id IS NULL OR s.id = 1 "
           "ORDER BY 1, 2",
           "1|; |1; |2; |3"},
          {"SELECT name, last.note FROM people p, LATERAL (SELECT note FROM sales WHERE client = p.id ORDER BY id DESC "
           "LIMIT 1) last",
           "ann|order 4; joão|order 5"},
          {"SELECT p.id, t.n FROM people p LEFT JOIN (SELECT parcels, count(*) n FROM sales GROUP BY 1 LIMIT 3) t "
           "ON t.parcels = p.id",
           "1|2; 2|2; 3|"},
          {"SELECT name FROM people WHERE id NOT IN (SELECT client FROM sales WHERE client > 0)", "zoe"},
          {"SELECT ARRAY(SELECT lower(note) FROM sales WHERE client = p.id) FROM people p",
           R"({"order 1","order 4"}; {"order 2","order 5"}; {})"},
          {"SELECT id FROM sales WHERE id = (SELECT max(id) - 1 FROM people)", "2"},
          {"WITH RECURSIVE r AS (SELECT id, note FROM sales WHERE id = 1 UNION ALL SELECT s.id, r.note || '+' FROM r "
           "JOIN sales s ON s.id = r.id + 2) SELECT note FROM r",
           "order 1; order 1+; order 1++"},
          {"SELECT id FROM people EXCEPT SELECT client FROM sales", "3"},
          {"SELECT id, unnest(ARRAY['x', 'y']) FROM people WHERE id < 3", "1|x; 1|y; 2|x; 2|y"},
          {"SELECT twice(id) FROM open_sales ORDER BY 1", "2; 6; 10"},
          {"SELECT row_count FROM viewkeeper_views WHERE name = 'sales'", "6"},
          {"SELECT now() > '2025-01-01'", "t"},
      });
}

TEST(Select, UsesKeysAndIndexes) {
  ServedShop shop;
  Client client(shop);
  ExpectOutcomes(
      client,
      {
          {"EXPLAIN SELECT note FROM sales WHERE id = 2", "Key Lookup on sales;   Finds: (sales.id = 2)"},
          {"EXPLAIN SELECT 1 FROM sales s WHERE id IN (1, 2) AND parcels > 1",
           "Key Lookup on sales s;   Finds: ((s.id = 1) OR (s.id = 2));   Filter: (s.parcels > 1)"},
          {"EXPLAIN SELECT 1 FROM sales s WHERE id > 4",
           "Key Scan on sales s;   Range: (s.id > 4);   Filter: (s.id > 4)"},
          {"EXPLAIN SELECT 1 FROM sales s ORDER BY id DESC LIMIT 2", "Limit 2;   Key Scan Backward on sales s"},
          {"EXPLAIN SELECT 1 FROM sales s WHERE status = 'OPEN' ORDER BY total LIMIT 2",
           "Limit 2;   Index Scan Backward using by_status on sales s;     Finds: (s.status = 'OPEN')"},
          {"EXPLAIN SELECT 1 FROM sales s ORDER BY note", "Sort by s.note;   Seq Scan on sales s"},
          {"EXPLAIN SELECT 1 FROM sales s JOIN people p ON p.id = s.client WHERE p.id = 1",
           "Nested Loop;   Key Lookup on people p;     Finds: (p.id = 1);   Index Scan using by_client on sales s;     "
           "Finds: (p.id = s.client)"},
          {"EXPLAIN SELECT 1 FROM people p LEFT JOIN sales s ON s.note = p.name",
           "Nested Loop;   Seq Scan on people p;   Left Join: Seq Scan on sales s;     Hashed by: s.note;     "
           "Filter: (s.note = p.name)"},
      });
  const auto path = [&](const std::string& sql, const std::vector<const char*>& parameters, const char* part) {
    const std::string plan = client.Query("EXPLAIN " + sql, parameters);
    EXPECT_NE(plan.find(part), std::string::npos) << plan;
  };
  path("SELECT 1 FROM sales WHERE id = ANY ($1)", {"{1}"}, "Key Lookup");
  path("SELECT max(id) FROM sales", {}, "Key Scan Backward");
  path("SELECT 1 FROM counts WHERE (status, parcels) > ($1, $2)", {"OPEN", "1"}, "Range:");
  path("SELECT 1 FROM unnest($1::int[]) wanted JOIN sales ON id = wanted", {"{1}"}, "Key Lookup");
  path("SELECT 1 FROM sales WHERE total > (SELECT avg(total) FROM sales)", {}, "Subquery 1, run once");
  path("SELECT 1 FROM sales ORDER BY status COLLATE \"en-US-x-icu\"", {}, "Sort by");
}

TEST(Select, TakesParameters) {
  ServedShop shop;
  Client client(shop);
  EXPECT_EQ(client.Query("SELECT note FROM sales WHERE id = $1", {"3"}), "order 3");
  EXPECT_EQ(client.Query("SELECT note FROM sales WHERE id = $1", {nullptr}), "");
  EXPECT_EQ(client.Query("SELECT id FROM sales WHERE $1 IS NULL OR size = $1", {"large"}), "2; 3; 6");
  EXPECT_EQ(client.Query("SELECT status, count(*) + $1 FROM sales GROUP BY 1", {"10"}), "OPEN|13; SENT|13");
  const std::string page = "SELECT id FROM sales WHERE id > $1 ORDER BY id LIMIT $2 OFFSET $3";
  EXPECT_EQ(client.Query(page, {"0", "2", "1"}), "2; 3");
  EXPECT_EQ(client.Query(page, {"2", "2", "1"}), "4; 5");
  EXPECT_EQ(client.Query(page, {"2", nullptr, "2"}), "5; 6");

  const std::vector<Oid> declared = {20};
  ASSERT_TRUE(client
                  ->Prepare("s", "SELECT total, $5 FROM sales WHERE id = $1 AND id = ANY ($2) AND total > $3 LIMIT $4",
                            declared)
                  .ok());
  const StatementShape& shape = *client->DescribeStatement("s").OrThrow();
  std::vector<Oid> oids;
  oids.reserve(shape.parameters.size());
  for (const ParameterType& parameter : shape.parameters) oids.push_back(parameter.oid);
  EXPECT_EQ(oids, (std::vector<Oid>{20, 1007, 1700, 20, 25}));
  EXPECT_EQ(shape.columns[0].wire.modifier, (8 << 16) + 2 + 4);
  EXPECT_EQ(shape.columns[0].number, 5);
}

TEST(Select, SharesPlansBetweenLiterals) {
  ServedShop shop;
  Client client(shop);
  const auto is_cheap = [&](const std::string& sql) {
    const StatementText text = client->Split(sql).OrThrow()[0];
    return client->IsCheapToBind(text) && client->BindSimple(text).ok() && client->IsCheapToExecute("");
  };
  EXPECT_FALSE(is_cheap("SELECT note FROM sales WHERE id = 1"));
  ExpectOutcomes(client, {
                             {"SELECT note FROM sales WHERE id = 1", "order 1"},
                             {"SELECT note FROM sales WHERE id = 2", "order 2"},
                             {"SELECT note FROM sales WHERE id = '3'", "order 3"},
                             {"SELECT note FROM sales WHERE id = 'x'", "!22P02"},
                             {"SELECT note FROM sales WHERE id > 5", "order 6"},
                             {"SELECT repeat(note, 2) FROM sales WHERE id = 1", "order 1order 1"},
                             {"SELECT id FROM sales WHERE total = 4.5", "3"},
                             {"SELECT 'it''s' = 'it''s', 'a' = 'a'\n'b', 1 = 1e0, 2 = 1 + 1", "t|f|t|t"},
                             {"SELECT id > 3, count(*) FROM sales GROUP BY id > 3 ORDER BY 1", "f|3; t|3"},
                             {"SELECT 1 IN (2, 3), 4 ORDER BY 1, 2 -- = 5", "f|4"},
                         });
  EXPECT_TRUE(is_cheap("SELECT note FROM sales WHERE id = 77"));
  EXPECT_FALSE(is_cheap("SELECT note FROM sales WHERE id > 5"));
  EXPECT_FALSE(is_cheap("SELECT repeat(note, 2) FROM sales WHERE id = 1"));
}

TEST(Select, ReturnsTheErrorsOfKeysThatItCouldInclude) {
  ServedShop shop;
  Client client(shop);
  ExpectOutcomes(client, {
                             {"SELECT share FROM shares WHERE id IN (1, 3)", "25; 20"},
                             {"SELECT share FROM shares WHERE id % 2 = 1", "25; 20"},
                             {"SELECT share FROM shares WHERE name = 'zoe'", "20"},
                             {"SELECT share FROM shares ORDER BY id LIMIT 1", "25"},
                             {"SELECT name FROM shares WHERE name = 'joão'", "!22012"},
                             {"SELECT name FROM shares WHERE share > 20", "!22012"},
                             {"SELECT count(*) FROM shares", "!22012"},
                             {"SELECT name FROM codes WHERE code = 'a'", "ann"},
                             {"SELECT 1 FROM codes WHERE name = 'joão'", "!23505"},
                             {"SELECT 1 FROM codes WHERE name = 'zoe'", "!23505"},
                             {"SELECT name FROM shares WHERE id = 2", "!22012"},
                         });
  EXPECT_EQ(client.error().place, "view shares at id = 2");
}

TEST(Select, PlacesErrors) {
  ServedShop shop;
  Client client(shop);
  const std::vector<std::tuple<std::string, std::string, uint32_t>> cases = {
      {"SELECT nothing FROM sales WHERE id = 1", "!42703", 8},
      {"SELECT 'é';\r\n SELECT 1\nFROM nowhere", "!42P01", 29},
      {"SELECT 1 FROM orders", "!42P01", 15},
      {"SELECT 1 FROM sales WHERE id = 1 AND AND", "!42601", 38},
      {"SELECT 1 FROM sales WHERE id = 100000 AND note + 1 > 0", "!42883", 48},
      {"SELECT 1 +", "!42601", 11},
  };
  for (const auto& [sql, outcome, position] : cases) {
    EXPECT_EQ(client.Query(sql), outcome) << sql;
    EXPECT_EQ(ErrorPosition(client.error()), position) << sql;
  }
  EXPECT_EQ(client.Query("SELECT $1"), "!42P02");
  EXPECT_EQ(client.Query("SELECT 1; SELECT 2", {}), "!42601");
  EXPECT_EQ(client.Query("SELECT 1 WHERE 'a' = '\xff'"), "!22021");
}

TEST(Select, ReadsMoreThanItsMemoryHolds) {
  ServedShop shop(5000, {.limits = {.query_memory_max = 512 << 10}});
  Client client(shop);
  const std::string wide = "(SELECT id, status, repeat(note, 100) AS text FROM sales) wide";
  ExpectOutcomes(
      client,
      {
          {"SELECT count(*) FROM " + wide + " WHERE text LIKE '%7'", "500"},
          {"SELECT status, left(max(text), 10) FROM " + wide + " GROUP BY 1", "OPEN|order 9ord; SENT|order 998o"},
          {"SELECT id FROM " + wide + " ORDER BY length(text) DESC, text DESC LIMIT 2", "5000; 4999"},
          {"SELECT count(*) FROM sales a JOIN sales b ON b.note = a.note WHERE a.id < 20", "19"},
          {"SELECT id FROM " + wide + " ORDER BY text", "!53200"},
          {"SELECT string_agg(text, '') FROM " + wide, "!53200"},
          {"SELECT DISTINCT text FROM " + wide, "!53200"},
          {"SELECT ARRAY(SELECT text FROM " + wide + ")", "!53200"},
          {"SELECT repeat(note, 100000) FROM sales", "!53200"},
          {"SELECT repeat('a', 300000), repeat('b', 300000)", "!53200"},
          {"SELECT count(*) FROM generate_series(1, 1000000)", "!53200"},
      });
  EXPECT_GT(client.Query("SELECT text FROM " + wide + " ORDER BY id DESC").size(), 4'000'000);
}

TEST(Select, SharesOneBudgetOfMemory) {
  ServedShop shop(6, {.limits = {.query_memory_max = 2 << 20, .total_memory_max = 2 << 20}});
  Client holder(shop);
  Client other(shop);
  const std::string large = "SELECT n FROM generate_series(1, 100000) n";
  EXPECT_EQ(holder.Query("BEGIN; DECLARE c CURSOR FOR " + large + "; FETCH c"), "1");
  ExpectOutcomes(other, {{large + " LIMIT 1", "!53200"}, {"SELECT id FROM sales ORDER BY note LIMIT 1", "1"}});
  holder.Query("COMMIT");
  EXPECT_EQ(other.Query(large + " LIMIT 1"), "1");
}

TEST(Select, StopsAtItsLimits) {
  ServedShop shop(6, {.limits = {.query_bytes_max = 200'000}});
  Client client(shop);
  ExpectOutcomes(client,
                 {
                     {"SELECT '" + std::string(200'000, 'x') + "'", "!54000"},
                     {"SELECT 1 IN (0" + Repeated(",0", 30'000) + ")", "!54000"},
                     {"SELECT 1" + Repeated("+1", 20'000), "!54000"},
                     {"SELECT " + Repeated("abs(", 500) + "1" + Repeated(")", 500), "!54000"},
                     {"SELECT 1 FROM (SELECT 1 FROM sales) a0" +
                          [] {
                            std::string more;
                            for (int i = 1; i < 70; ++i) more += fmt::format(", people a{}", i);
                            return more;
                          }(),
                      "!54000"},
                     {Repeated("SELECT " + Repeated("abs(", 100) + "n" + Repeated(")", 100) + " AS n FROM (", 30) +
                          "SELECT id AS n FROM sales" + Repeated(") s", 30),
                      "!54000"},
                     {"SELECT $20000", "!54000"},
                     {"SHOW statement_timeout", "30s"},
                     {"SET statement_timeout = 20", "SET"},
                     {"SELECT pg_sleep(600)", "!57014"},
                     {"SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b", "!57014"},
                     {"SELECT sum(n) OVER (ORDER BY n ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM "
                      "generate_series(1, 100000) n",
                      "!57014"},
                 });
}

}  // namespace
}  // namespace viewkeeper
