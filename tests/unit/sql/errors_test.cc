#include <gtest/gtest.h>
#include <pthread.h>

#include "tests/unit/sql/support.h"

namespace viewkeeper {
namespace {

struct Case {
  const char* sql;
  const char* error;  // SQLSTATE, place and message.
  const char* hint;
};

std::string Expected(const Case& test) { return std::string(test.error) + "\nhint: " + test.hint; }

constexpr Case kQueries[] = {
    {"SELECT o.promissed_at FROM orders o", "42703 s.sql:2:8: column o.promissed_at does not exist",
     "did you mean o.promised_at?"},
    {"SELECT 'ação', clint FROM orders", "42703 s.sql:2:16: column clint does not exist",
     "did you mean orders.client?"},
    {"SELECT \"Code\" FROM orders", "42703 s.sql:2:8: column Code does not exist", "did you mean orders.code?"},
    {"SELECT id FROM orders o, volumes v", "42702 s.sql:2:8: column reference id is ambiguous", "write o.id or v.id"},
    {"SELECT 1 FROM ordres", "42P01 s.sql:2:15: relation ordres does not exist", "did you mean orders?"},
    {"SELECT orders.id FROM orders o", "42P01 s.sql:2:8: invalid reference to FROM-clause entry for table orders",
     "did you mean its alias, o?"},
    {"SELECT 1 FROM orders o, (SELECT o.id) s", "42P01 s.sql:2:33: missing FROM-clause entry for table o",
     "add it to FROM before this point; a subquery in FROM needs LATERAL to read it"},
    {"SELECT 1 FROM orders o, volumes v JOIN places p ON p.id = o.id",
     "42P01 s.sql:2:59: missing FROM-clause entry for table o",
     "add it to FROM before this point; a subquery in FROM needs LATERAL to read it"},
    {"SELECT 1 FROM orders, orders", "42712 s.sql:2:23: table name orders is specified more than once",
     "give one of them an alias"},
    {"SELECT 1 FROM orders JOIN volumes USING (order_id)",
     "42703 s.sql:2:27: column order_id specified in USING clause does not exist in left table",
     "join with ON where the names differ"},
    {"SELECT 'é' FORM orders", "42601 s.sql:2:17: syntax error at or near \"orders\"",
     "look for a misspelt keyword, or a missing comma, parenthesis, quote or semicolon, at or just before it"},
    {"SELECT 'open", "42601 s.sql:2:8: unterminated quoted string at or near \"'open\"",
     "look for a misspelt keyword, or a missing comma, parenthesis, quote or semicolon, at or just before it"},
    {"SELECT id, id FROM orders", "42701 s.sql:1:26: column id is specified more than once in view v",
     "give one of them another name with AS"},
    {"SELECT code FROM orders GROUP BY client",
     "42803 s.sql:2:8: column orders.code must appear in the GROUP BY clause or be used in an aggregate function",
     "group by it or by its table's primary key, or wrap it in an aggregate such as min()"},
    {"SELECT (SELECT o.code) FROM orders o GROUP BY client",
     "42803 s.sql:2:16: column o.code must appear in the GROUP BY clause or be used in an aggregate function",
     "group by it or by its table's primary key, or wrap it in an aggregate such as min()"},
    {"SELECT id FROM orders WHERE count(*) > 1", "42803 s.sql:2:29: aggregate functions are not allowed in WHERE",
     "test it in HAVING"},
    {"SELECT sum(count(*)) FROM orders",
     "42803 s.sql:2:12: aggregate functions are not allowed in the arguments of an aggregate",
     "compute it in a subquery first"},
    {"SELECT count(*) FROM orders GROUP BY 1",
     "42803 s.sql:2:38: aggregate and window functions are not allowed in GROUP BY", "compute it in a subquery first"},
    {"SELECT id FROM orders ORDER BY 2", "42P10 s.sql:2:32: ORDER BY position 2 is not in select list",
     "positions run from 1 to 1"},
    {"SELECT raw FROM orders GROUP BY raw", "42883 s.sql:2:33: could not identify an equality operator for type json",
     "json cannot be grouped or sorted; cast it to jsonb"},
    {"SELECT DISTINCT client FROM orders ORDER BY id",
     "42P10 s.sql:2:45: for SELECT DISTINCT, ORDER BY expressions must appear in select list",
     "select it too, or use DISTINCT ON"},
    {"SELECT DISTINCT ON (client) id FROM orders ORDER BY id",
     "42P10 s.sql:2:53: SELECT DISTINCT ON expressions must match initial ORDER BY expressions",
     "start ORDER BY with the DISTINCT ON expressions"},
    {"SELECT id FROM orders WHERE rank() OVER () = 1", "42P20 s.sql:2:29: window functions are not allowed in WHERE",
     "select it in a subquery, and use its column"},
    {"SELECT rank() FROM orders", "42809 s.sql:2:8: window function rank requires an OVER clause",
     "add OVER (PARTITION BY ... ORDER BY ...)"},
    {"SELECT rank() OVER win FROM orders WINDOW wn AS ()", "42704 s.sql:2:20: window win does not exist",
     "did you mean wn?"},
    {"SELECT (SELECT id, code FROM orders)", "42601 s.sql:2:8: subquery must return only one column",
     "for several, join the subquery with LEFT JOIN LATERAL"},
    {"SELECT id FROM orders UNION SELECT id, code FROM volumes",
     "42601 s.sql:2:36: each UNION query must have the same number of columns", "the first has 1"},
    {"SELECT id FROM orders WHERE unnest(tags) = 'x'",
     "0A000 s.sql:2:29: set-returning functions are not allowed in this part of WHERE",
     "move the function to FROM, after LATERAL"},
    {"SELECT id::intger FROM orders", "0A000 s.sql:2:12: type intger is not supported", "did you mean integer?"},
    {"SELECT ROW(1, 2)", "42P16 s.sql:1:26: column row has pseudo-type record",
     "select its fields, or convert it with to_jsonb()"},
    {"SELECT id FROM orders LIMIT -1", "22023 s.sql:2:29: LIMIT must not be negative", "give zero or more"},
    {"WITH RECURSIVE r AS (SELECT 1 n UNION SELECT n + 0.5 FROM r) TABLE r",
     "42804 s.sql:2:16: recursive query r column 1 has type integer in non-recursive term but type numeric overall",
     "cast the output of the non-recursive term to the correct type"},
    {"WITH RECURSIVE r AS (SELECT 1 n UNION SELECT a.n FROM r a, r b) TABLE r",
     "42P19 s.sql:2:60: recursive reference to query r is not allowed here",
     "write it as: first term UNION [ALL] a term that reads it once, in FROM"},
    {"SELECT twice(code) FROM orders", "42883 s.sql:2:8: function twice(character varying) does not exist",
     "cast the arguments to the types declared at tables.sql:9:1"},
    {"SELECT line FROM log", "0A000 s.sql:2:18: table log has no primary key",
     "add one, or a unique index named by REPLICA IDENTITY USING INDEX"},
    {"SELECT * FROM places", "0A000 s.sql:2:8: column places.at has type point, which is not supported",
     "leave it out, naming the other columns in place of any *"},
    {"SELECT 1 FROM (SELECT * FROM places) p WHERE at IS NULL",
     "0A000 s.sql:2:46: column p.at has type point, which is not supported",
     "leave it out, naming the other columns in place of any *"},
    {"SELECT to_jsonb(p) FROM places p", "0A000 s.sql:2:17: column p.at has type point, which is not supported",
     "leave it out, naming the other columns in place of any *"},
    {"SELECT x FROM places",
     "0A000 tables.sql:7:82: generated column x cannot be computed: column at has type point, which is not "
     "supported",
     "leave it out, naming the other columns in place of any *"},
    {"SELECT opaque()", "0A000 s.sql:2:8: function opaque, which is written in plpgsql, is not supported",
     "write it as one SELECT with LANGUAGE sql"},
    {"SELECT CURRENT_USER", "0A000 s.sql:2:8: the session's user, schema or database is not supported",
     "a view is the same for every reader; write the value itself"},
    {"SELECT id FROM orders TABLESAMPLE SYSTEM (1)", "0A000 s.sql:2:35: TABLESAMPLE is not supported",
     "choose rows with WHERE, such as id % 100 = 0"},
    {"SELECT id FROM orders LIMIT (SELECT 1)",
     "0A000 s.sql:2:29: LIMIT with a value that is not constant is not supported",
     "give a constant, or filter rows in WHERE"},
    {"SELECT DISTINCT ON (id) id FROM orders ORDER BY id FETCH FIRST 2 ROWS WITH TIES",
     "0A000 s.sql:2:64: WITH TIES beside DISTINCT ON is not supported", "move DISTINCT ON to a subquery"},
    {"SELECT rank(1, 2) WITHIN GROUP (ORDER BY id) FROM orders",
     "42883 s.sql:2:8: rank has 2 arguments for 1 sort keys", "give one argument for each key in WITHIN GROUP"},
    {"SELECT rank(id) WITHIN GROUP (ORDER BY id) FROM orders",
     "0A000 s.sql:2:8: rank with a value that reads a column is not supported", "give a constant"},
    {"SELECT jsonb_path_exists('1', id::text::jsonpath) FROM orders",
     "0A000 s.sql:2:8: a JSON path that is not a constant is not supported", "pass what varies in the vars argument"},
    {"SELECT jsonb_path_exists(to_jsonb(id), '$.**') FROM orders",
     "0A000 s.sql:2:8: .** is not supported in the JSON path \"$.**\"", "docs/functions.md lists what a path may hold"},
    {"SELECT xmlconcat('<a/>')", "0A000 s.sql:2:8: this kind of expression (XmlExpr) is not supported",
     "docs/views.md lists the SQL that is"},
};

constexpr Case kStatements[] = {
    {"CREATE TABLE orders (id int)", "42P07 s.sql:1:14: relation orders already exists",
     "it is declared at tables.sql:3:14"},
    {"CREATE TABLE t (a int, a int)", "42701 s.sql:1:24: column a is specified more than once",
     "remove or rename one of them"},
    {"CREATE TABLE t (code int, PRIMARY KEY (cod))", "42703 s.sql:1:27: column cod of table t does not exist",
     "did you mean code?"},
    {"ALTER TABLE orders ADD PRIMARY KEY (code)",
     "42P16 s.sql:1:24: multiple primary keys for table orders are not allowed", "the first is at tables.sql:3:32"},
    {"ALTER TABLE volums ADD x int", "42P01 s.sql:1:13: relation volums does not exist", "did you mean volumes?"},
    {"ALTER TABLE orders DROP COLUMN code", "0A000 s.sql:1:13: DROP COLUMN is not supported in a schema file",
     "declare each object as it is now; pg_dump --schema-only prints that"},
    {"ALTER TABLE orders RENAME code TO number",
     "0A000 s.sql:1:1: RENAME of something that is already declared is not supported in a schema file",
     "declare each object as it is now; pg_dump --schema-only prints that"},
    {"DROP TABLE orders",
     "0A000 s.sql:1:1: DROP of something that is already declared is not supported in a schema file",
     "declare each object as it is now; pg_dump --schema-only prints that"},
    {"ALTER TABLE log REPLICA IDENTITY USING INDEX i", "42704 s.sql:1:13: table log has no unique index i",
     "declare it with CREATE UNIQUE INDEX, on bare columns and with no WHERE"},
    {"CREATE TABLE t (a numeric(0))", "22023 s.sql:1:19: invalid precision for type numeric",
     "give a number from 1 to 1000"},
    {"CREATE TABLE t (a int PRIMARY KEY DEFERRABLE);\nCREATE MATERIALIZED VIEW v AS TABLE t",
     "0A000 s.sql:2:37: table t has a DEFERRABLE primary key, so two of its rows may share a key within a transaction",
     "make the primary key NOT DEFERRABLE"},
    {"CREATE UNLOGGED TABLE t (a int PRIMARY KEY);\nCREATE MATERIALIZED VIEW v AS TABLE t",
     "0A000 s.sql:2:37: table t is unlogged or temporary, so its changes are not streamed",
     "make it an ordinary table"},
    {"CREATE TABLE t () INHERITS (orders);\nCREATE MATERIALIZED VIEW v AS TABLE orders",
     "0A000 s.sql:2:37: reading table orders with those that inherit from it is not supported",
     "write ONLY, and join the tables with UNION ALL"},
    {"CREATE VIEW a AS TABLE v;\nCREATE MATERIALIZED VIEW v AS TABLE a", "42P19 s.sql:1:24: view v depends on itself",
     "write the recursion as WITH RECURSIVE inside one view"},
    {"CREATE VIEW a AS SELECT cod FROM orders;\nCREATE MATERIALIZED VIEW v AS TABLE a",
     "42703 s.sql:1:25: column cod does not exist", "did you mean orders.code?"},
    {"CREATE MATERIALIZED VIEW v AS SELECT code FROM orders;\nCREATE INDEX ON v (cod)",
     "42703 s.sql:2:17: column cod of view v does not exist", "did you mean code?"},
    {"CREATE FUNCTION f() RETURNS int LANGUAGE sql AS $$\n  SELECT clint FROM orders $$;\nCREATE MATERIALIZED VIEW v "
     "AS SELECT f()",
     "42703 s.sql:2:10: column clint does not exist", "did you mean orders.client?"},
    {"CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT f()';\nCREATE MATERIALIZED VIEW v AS SELECT f()",
     "0A000 s.sql:1:57: function f, which calls itself, is not supported", "use WITH RECURSIVE"},
    {"CREATE CAST (state AS text) WITH FUNCTION label(state);\nCREATE MATERIALIZED VIEW v AS SELECT state::text FROM "
     "orders",
     "0A000 s.sql:2:43: the cast declared at s.sql:1:1 is not supported", "call its function by name"},
    {"\\i more.sql", "0A000 s.sql:1:1: the psql command \\i is not supported",
     "write the statements out, and give each file with its own --schema"},
    {"SET TIME ZONE 'Asia/Tokyo'", "0A000 s.sql:1:1: a time zone other than that of --time-zone is not supported",
     "remove the statement, and set --time-zone"},
};

TEST(Errors, InQueries) {
  for (const Case& test : kQueries) EXPECT_EQ(Outcome(LoadView(test.sql)), Expected(test)) << test.sql;
}

TEST(Errors, InStatements) {
  for (const Case& test : kStatements) EXPECT_EQ(Outcome(LoadWithTables(test.sql)), Expected(test)) << test.sql;
}

TEST(Errors, InRetentionRules) {
  const auto code = [](const std::vector<std::string>& rules) {
    return Outcome(LoadWithTables("", rules)).substr(0, 5);
  };
  EXPECT_EQ(Outcome(LoadWithTables("", {"orders=clint > 1"})),
            "42703 --retain \"orders=clint > 1\": column clint does not exist\nhint: did you mean orders.client?");
  EXPECT_EQ(code({"orders"}), "42601");
  EXPECT_EQ(code({"orders="}), "42601");
  EXPECT_EQ(code({"orders=true; DROP TABLE orders"}), "42601");
  EXPECT_EQ(code({"orders=true) OR (true"}), "42601");
  EXPECT_EQ(code({"orders=true LIMIT 1"}), "42601");
  EXPECT_EQ(code({"orders, volumes=true"}), "42601");
  EXPECT_EQ(code({"order_s=true"}), "42P01");
  EXPECT_EQ(code({"orders=client"}), "42804");
  EXPECT_EQ(code({"orders=count(*) > 1"}), "42803");
  EXPECT_EQ(code({"orders=id IN (SELECT order_id FROM volumes)"}), "0A000");
  EXPECT_EQ(code({"orders=true", "public.orders=false"}), "42710");
}

std::string Repeat(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

// `step` with # and @ standing for each number from 1 and the one before it.
std::string Chain(const std::string& step, int count) {
  std::string result;
  for (int i = 1; i <= count; ++i) {
    for (const char c : step)
      result += c == '#' ? std::to_string(i) : c == '@' ? std::to_string(i - 1) : std::string(1, c);
  }
  return result;
}

TEST(Limits, HugeQueriesAreRefused) {
  const std::string queries[] = {
      "SELECT 1" + Repeat("+1", 50'000),
      "SELECT id" + Repeat("+1", 4'900) + " FROM orders",
      "SELECT 1" + Repeat(" ISNULL", 9'900),
      "SELECT " + Repeat("(", 50'000) + "1" + Repeat(")", 50'000),
      "SELECT " + Repeat("(SELECT ", 1'000) + "1" + Repeat(")", 1'000),
      "SELECT " + Repeat("NOT ", 9'000) + "true",
      "SELECT 1 a, 2 b" + Repeat(" UNION SELECT 1, 2", 20'000),
      "SELECT 1 a, 2 b" + Repeat(" UNION SELECT 1, 2", 9'000),
      "SELECT 1 IN (1" + Repeat(",1", 150'000) + ")",
      "SELECT 1 FROM orders" + Chain(" JOIN orders o# ON true", 1'500),
      "SELECT 1 FROM orders" + Chain(", orders o#", 20'000),
      "SELECT 1 FROM orders" + Chain(" FULL JOIN orders o# ON true", 40),
      "SELECT " + Repeat("(", 60) + "(id > 0)" + Repeat(" BETWEEN true AND true)", 60) + " FROM orders",
      "SELECT (id" + Repeat(",id", 20'000) + ") < (1" + Repeat(",1", 20'000) + ") FROM orders",
      "SELECT 1 FROM orders GROUP BY id" + Chain(", id + #", 20'000),
      "SELECT 1 FROM orders GROUP BY CUBE (id" + Chain(", id + #", 30) + ")",
      "SELECT 1" + Chain(", 1 c#", 2'000),
      "WITH w0 AS (SELECT id FROM orders)" + Chain(", w# AS (SELECT a.id FROM w@ a, w@ b)", 60) + " TABLE w60",
      "WITH w0 AS (SELECT id FROM orders)" + Chain(", w# AS (TABLE w@)", 5'000) + " TABLE w5000",
  };
  for (const std::string& query : queries) {
    EXPECT_EQ(Outcome(LoadView(query)).substr(0, 12), "54000 s.sql:") << query.substr(0, 70);
  }
}

TEST(Limits, ViewsAndFunctionsCannotMultiplyWithoutEnd) {
  const std::string scripts[] = {
      "CREATE VIEW v0 AS SELECT id FROM orders;" + Chain("CREATE VIEW v# AS SELECT a.id FROM v@ a, v@ b;", 60) +
          "CREATE MATERIALIZED VIEW v AS TABLE v60",
      "CREATE VIEW v0 AS SELECT id FROM orders;" + Chain("CREATE VIEW v# AS TABLE v@;", 2'000) +
          "CREATE MATERIALIZED VIEW v AS TABLE v2000",
      "CREATE FUNCTION f0(n int) RETURNS int RETURN n + n;" +
          Chain("CREATE FUNCTION f#(n int) RETURNS int RETURN f@(f@(n));", 60) +
          "CREATE MATERIALIZED VIEW v AS SELECT f60(client) FROM orders",
  };
  for (const std::string& script : scripts) {
    EXPECT_EQ(Outcome(LoadWithTables(script)).substr(0, 12), "54000 s.sql:") << script.substr(0, 90);
  }
}

TEST(Limits, LargeQueriesOfTheUsualKindsLoad) {
  const std::string queries[] = {
      "SELECT id FROM orders WHERE client IN (0" + Chain(", #", 20'000) + ")",
      "SELECT id FROM orders WHERE false" + Chain(" OR client = #", 2'000),
      "SELECT CASE client" + Chain(" WHEN # THEN 'x'", 2'000) + " END FROM orders",
      "VALUES (0, 'x')" + Chain(", (#, 'x')", 10'000),
      "SELECT 0" + Chain(" UNION ALL SELECT #", 300),
      "SELECT id" + Repeat(" + 1", 300) + " FROM orders",
      "SELECT o.id FROM orders o" + Chain(" LEFT JOIN volumes v# ON v#.order_id = o.id", 100),
  };
  for (const std::string& query : queries) EXPECT_EQ(Outcome(LoadView(query)), "loaded") << query.substr(0, 70);
}

TEST(Limits, ParsingUsesUpNoThreadKeys) {
  const auto next_key = [] {
    pthread_key_t key{};
    EXPECT_EQ(pthread_key_create(&key, nullptr), 0);
    pthread_key_delete(key);
    return key;
  };
  ASSERT_EQ(Outcome(LoadView("SELECT id FROM orders")), "loaded");
  const pthread_key_t before = next_key();
  ASSERT_EQ(Outcome(LoadView("SELECT id FROM orders")), "loaded");
  EXPECT_EQ(next_key(), before);
}

}  // namespace
}  // namespace viewkeeper
