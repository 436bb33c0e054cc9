#include <gtest/gtest.h>

#include "tests/unit/session/shop.h"

namespace viewkeeper {
namespace {

constexpr const char* kCount = "SELECT count(*) FROM sales";

void AddOrder(ServedShop& shop, int id) {
  shop.Insert("orders", fmt::format(R"({{"id": {}, "client": 1, "status": "OPEN", "parcels": 1}})", id));
  shop.Commit();
}

TEST(Session, ReadsOneSnapshotInATransaction) {
  ServedShop shop;
  Client client(shop);
  client.Query("BEGIN");
  AddOrder(shop, 7);
  EXPECT_EQ(client.Query(kCount), "7");
  AddOrder(shop, 8);
  ExpectOutcomes(client,
                 {{kCount, "7"}, {"SELECT sum(n) FROM counts", "7"}, {"COMMIT AND CHAIN", "COMMIT"}, {kCount, "8"}});
  AddOrder(shop, 9);
  ExpectOutcomes(client, {{kCount, "8"}, {"END", "COMMIT"}, {kCount, "9"}});
  ExpectOutcomes(client,
                 {{"START TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY", "START TRANSACTION"}, {kCount, "9"}});
  AddOrder(shop, 10);
  ExpectOutcomes(client, {{kCount, "10"},
                          {"SHOW transaction isolation level", "read committed"},
                          {"COMMIT; SHOW transaction_isolation", "repeatable read"}});
}

TEST(Session, FollowsTransactionsAndSavepoints) {
  ServedShop shop;
  Client client(shop);
  ExpectOutcomes(client, {{"SAVEPOINT a", "!25P01"},
                          {"BEGIN; SET application_name = kept; SAVEPOINT a; SET application_name = lost", "SET"},
                          {"DISCARD ALL", "!25001"},
                          {"SELECT 1", "!25P02"},
                          {"SELECT nothing", "!25P02"},
                          {"ROLLBACK TO b", "!3B001"}});
  EXPECT_EQ(client->transaction_state(), TransactionStatus::kFailed);
  ExpectOutcomes(client, {{"ROLLBACK TO a; SHOW application_name", "kept"},
                          {"RELEASE a; SET LOCAL application_name = brief; SHOW application_name", "brief"}});
  EXPECT_EQ(client->transaction_state(), TransactionStatus::kInTransaction);
  ExpectOutcomes(client, {{"COMMIT; SHOW application_name", "kept"},
                          {"SET application_name = lost; SELECT 1 / 0", "!22012"},
                          {"BEGIN; SET application_name = lost; RELEASE a", "!3B001"},
                          {"COMMIT", "ROLLBACK"},
                          {"SHOW application_name", "kept"},
                          {"COMMIT", "COMMIT"}});
  std::string warnings;
  client->ReportWarnings([&](const Error& warning) { warnings += warning.sqlstate; });
  EXPECT_EQ(warnings, "25P01");
  EXPECT_EQ(client->transaction_state(), TransactionStatus::kIdle);
}

TEST(Session, HonoursOrRefusesSettings) {
  ServedShop shop;
  Client client(shop);
  ASSERT_TRUE(client->SetAtStartup("TimeZone", "Asia/Tokyo").ok());
  const std::string day = "SELECT timestamptz '2024-01-01 20:00+00'::date";
  ASSERT_TRUE(client->Prepare("day", day, {}).ok());
  client->ReportParameters([](std::string_view, std::string_view) {});
  ExpectOutcomes(client, {{day, "2024-01-02"}, {"SET TIME ZONE 'America/Sao_Paulo'", "SET"}, {day, "2024-01-01"}});
  ASSERT_TRUE(client->Bind("", "day", {}).ok());
  EXPECT_EQ(client.Execute(""), "2024-01-01");
  std::string reported;
  client->ReportParameters(
      [&](std::string_view name, std::string_view value) { reported += fmt::format("{}={}", name, value); });
  EXPECT_EQ(reported, "TimeZone=America/Sao_Paulo");
  ExpectOutcomes(client, {
                             {"RESET ALL; SHOW timezone", "Asia/Tokyo"},
                             {"SET timezone = 'Mars/Olympus'", "!22023"},
                             {"SET datestyle = iso; SET client_encoding = 'utf-8'; SET extra_float_digits = 3", "SET"},
                             {"SET datestyle = German", "!22023"},
                             {"SET datestyle = iso, dmy", "!22023"},
                             {"SET client_encoding = latin1", "!22023"},
                             {"SET extra_float_digits = 0", "!22023"},
                             {"SET bytea_output = escape", "!22023"},
                             {"SET standard_conforming_strings = off", "!22023"},
                             {"SET ROLE admin", "!22023"},
                             {"SET statement_timeout = -1", "!22023"},
                             {"SET server_version = '9'", "!55P02"},
                             {"SET nonsense = 1", "!42704"},
                             {"SHOW nonsense", "!42704"},
                             {"SET statement_timeout = '120s'; SHOW statement_timeout", "2min"},
                             {"SELECT set_config('app.who', 'me', false), current_setting('app.what', true)", "me|"},
                             {"SHOW app.who", "me"},
                             {"SET search_path = elsewhere; SELECT 1 FROM sales", "!42P01"},
                             {"SET search_path = elsewhere, public; SELECT current_schema", "public"},
                             {"SET max_staleness = '5s'", "SET"},
                             {kCount, "!72000"},
                             {"SELECT count(*) FROM viewkeeper_status", "1"},
                             {"DISCARD ALL", "DISCARD ALL"},
                             {kCount, "6"},
                         });
}

TEST(Session, RefusesWrites) {
  ServedShop shop;
  Client client(shop);
  for (const char* sql :
       {"INSERT INTO sales VALUES (1)", "UPDATE sales SET id = 1", "DELETE FROM sales", "TRUNCATE sales",
        "CREATE TEMP TABLE t (a int)", "DROP MATERIALIZED VIEW sales", "REFRESH MATERIALIZED VIEW sales",
        "SELECT * INTO t FROM sales", "SELECT * FROM sales FOR UPDATE", "EXPLAIN DELETE FROM sales",
        "WITH gone AS (DELETE FROM sales RETURNING id) SELECT * FROM gone", "COPY sales FROM STDIN", "VACUUM",
        "GRANT SELECT ON sales TO PUBLIC", "NOTIFY anyone", "DO 'BEGIN END'", "BEGIN READ WRITE; DELETE FROM sales"}) {
    EXPECT_EQ(client.Query(sql), "!25006") << sql;
  }
  ExpectOutcomes(client, {{"ROLLBACK; COPY sales TO STDOUT", "!0A000"}, {"EXPLAIN ANALYZE SELECT 1", "!0A000"}});
}

TEST(Session, SuspendsPortals) {
  ServedShop shop;
  Client client(shop);
  client.Query("BEGIN ISOLATION LEVEL READ COMMITTED");
  ASSERT_TRUE(client->Prepare("s", "SELECT note FROM sales WHERE id > 2", {}).ok());
  ASSERT_TRUE(client->Bind("p", "s", {}).ok());
  ASSERT_TRUE(client->Bind("left open", "s", {}).ok());
  EXPECT_EQ(client.Execute("p", 1), "order 3 ...");
  EXPECT_EQ(client.Execute("left open", 1), "order 3 ...");
  AddOrder(shop, 7);
  ExpectOutcomes(client, {{kCount, "7"}, {"DEALLOCATE s", "DEALLOCATE"}});
  EXPECT_EQ(client.Execute("p", 2), "order 4; order 5 ...");
  EXPECT_EQ(client.Execute("p", 2), "order 6");
  EXPECT_EQ(client.Execute("p", 2), "");
  client.Query("COMMIT");
  EXPECT_EQ(client.Execute("left open"), "!34000");
  ExpectOutcomes(client, {
                             {"DEALLOCATE s", "!26000"},
                             {"DECLARE c CURSOR FOR SELECT 1", "!25P01"},
                             {"BEGIN; DECLARE c CURSOR FOR SELECT 12 / (6 - id) FROM sales", "DECLARE CURSOR"},
                             {"DECLARE unread CURSOR FOR SELECT 1; FETCH 2 FROM c", "2; 3"},
                             {"MOVE 2 IN c", "MOVE 2"},
                             {"FETCH c", "12"},
                             {"FETCH ALL c", "!22012"},
                             {"ROLLBACK; BEGIN; DECLARE c CURSOR FOR SELECT 1; CLOSE c; FETCH c", "!34000"},
                             {"ROLLBACK; FETCH PRIOR c", "!55000"},
                         });
}

TEST(Session, StopsWhenInterruptedOrTheSinkIsFull) {
  struct Sink : RowSink {
    std::function<bool()> on_row;
    bool Row(RowView /*row*/) override { return on_row(); }
  } sink;
  ServedShop shop;
  Client client(shop);
  const char* endless = "SELECT 1 FROM generate_series(1, 100000) a, generate_series(1, 100000) b";
  ASSERT_TRUE(client->Prepare("s", endless, {}).ok());
  for (const uint64_t rows_max : {0, 1'000'000'000}) {
    for (const bool interrupts : {false, true}) {
      sink.on_row = [&] { return interrupts && (client->Interrupt(), true); };
      ASSERT_TRUE(client->Bind("", "s", {}).ok());
      EXPECT_EQ(client->Execute("", rows_max, sink).error().sqlstate, "57014");
      client->Sync();
    }
  }
  EXPECT_EQ(client.Query("SELECT count(*) FROM generate_series(1, 1000)"), "1000");
}

TEST(Session, DescribesTheViewsInTheCatalog) {
  const auto greet = [](ViewReader::RowVisitor visit) { visit(std::array{Value::Bytes("hello")}); };
  ServedShop shop(6, {.tables = {{"greetings", {{"word", Type::Of(TypeId::kText)}}, greet}}});
  Client client(shop);
  ExpectOutcomes(
      client,
      {
          {"SELECT word FROM greetings", "hello"},
          {"SELECT relkind FROM pg_class WHERE relname IN ('greetings', 'sales', 'by_status') ORDER BY 1", "i; m; r"},
          {"SELECT string_agg(matviewname, ' ' ORDER BY matviewname) FROM pg_matviews",
           "codes counts people sales shares statuses"},
          {"SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'public.sales'::regclass AND "
           "attnum IN (1, 3, 5, 7) ORDER BY attnum",
           "integer; character varying(10); numeric(8,2); size"},
          {"SELECT format_type(1185, 3), 'int4[]'::regtype, '\"sales\"'::regclass, to_regclass('nowhere')",
           "timestamp(3) with time zone[]|integer[]|sales|"},
          {"SELECT 'nowhere'::regclass", "!42P01"},
          {"SELECT indexdef FROM pg_indexes WHERE indexname = 'by_status'",
           "CREATE INDEX by_status ON public.sales USING btree (status, total DESC)"},
          {"SELECT indkey, indkey[0], indoption FROM pg_index WHERE indexrelid = 'by_status'::regclass", "3 5|3|0 3"},
          {"SELECT enumlabel FROM pg_enum WHERE enumtypid = 'size'::regtype ORDER BY enumsortorder", "small; large"},
          {"SELECT column_name FROM information_schema.key_column_usage WHERE table_name = 'counts' "
           "ORDER BY ordinal_position",
           "status; parcels"},
          {"SELECT data_type, numeric_precision, numeric_scale FROM information_schema.columns WHERE "
           "column_name = 'total'",
           "numeric|8|2"},
          {"SELECT current_user, current_database(), pg_backend_pid(), left(version(), 13)",
           "ann|viewkeeper|7|PostgreSQL 15"},
          {"SELECT setting FROM pg_settings WHERE name = 'max_index_keys'", "32"},
      });
  for (const char* relation :
       {"pg_namespace", "pg_database", "pg_roles", "pg_tablespace", "pg_am", "pg_collation", "pg_type", "pg_constraint",
        "pg_tables", "information_schema.schemata", "information_schema.tables", "information_schema.views",
        "information_schema.table_constraints"}) {
    EXPECT_EQ(client.Query(fmt::format("SELECT count(to_jsonb(t)) > 0 FROM {} t", relation)), "t") << relation;
  }
}

}  // namespace
}  // namespace viewkeeper
