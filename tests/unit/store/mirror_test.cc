// The views' tables in views.db, as another SQLite client sees them.

#include <sqlite3.h>

#include "tests/unit/store/support.h"
#include "views/store/sqlite/mirror_schema.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

using Row = std::vector<Value>;
using Key = std::vector<uint32_t>;

const Type kInt = Type::Of(TypeId::kInt8);
const Type kText = Type::Of(TypeId::kText);
const Type kNumeric = Type::Of(TypeId::kNumeric);

Type Numeric(int precision, int scale) { return {.id = TypeId::kNumeric, .precision = precision, .scale = scale}; }

class Mirror : public testing::Test {
 protected:
  void Open() {
    store_.reset();
    store_ = OpenStore(StoreKind::kSqlite, folder_.path(), kTinyBudget).OrThrow();
  }

  Status Declare(const std::vector<MirrorTable>& tables) {
    Open();
    return store_->mirror()->Declare(tables, Conventions::Make("America/Sao_Paulo", "").OrThrow());
  }

  void Replace(const Row& before, const Row& after) { store_->mirror()->Replace(0, before, after).OrThrow(); }

  // Rows end in ";" and columns are joined by "|". An error gives its message.
  std::string Query(const std::string& sql, int mode = SQLITE_OPEN_READONLY) const {
    sqlite3* database = nullptr;
    sqlite3_open_v2((folder_.path() + "/views.db").c_str(), &database, mode, nullptr);
    std::string text;
    const auto add_row = [](void* out, int count, char** values, char**) {
      for (int i = 0; i < count; ++i) {
        static_cast<std::string*>(out)->append(values[i] ? values[i] : "NULL").append(i + 1 < count ? "|" : ";");
      }
      return 0;
    };
    if (sqlite3_exec(database, sql.c_str(), add_row, &text, nullptr) != SQLITE_OK) text = sqlite3_errmsg(database);
    sqlite3_close(database);
    return text;
  }

  std::string CommitAndQuery(const std::string& sql) {
    store_->Commit().OrThrow();
    return Query(sql);
  }

  TemporaryFolder folder_;
  std::unique_ptr<Store> store_;
  Arena arena_;
};

TEST_F(Mirror, WritesEachTypeInItsForm) {
  const struct {
    Type type;
    std::string input;
    std::string stored;  // SQLite's type, then each column.
  } cases[] = {
      {Type::Of(TypeId::kBool), "true", "integer|1"},
      {kInt, "-9223372036854775808", "integer|-9223372036854775808"},
      {Type::Of(TypeId::kFloat4), "0.1", "real|0.1"},
      {Type::Of(TypeId::kFloat4), "-Infinity", "real|-Inf"},
      {Type::Of(TypeId::kFloat8), "NaN", "text|NaN"},
      {Numeric(18, 0), "999999999999999999", "integer|999999999999999999"},
      {Numeric(15, 2), "9999999999999.99", "real|9999999999999.99"},
      {Numeric(12, 2), "12", "real|12.0"},
      {Numeric(16, 2), "1.5", "real|1.5|1.50"},
      {kNumeric, "12345678901234567890.10", "real|1.23456789012346e+19|12345678901234567890.10"},
      {kNumeric, "NaN", "text|NaN|NaN"},
      {kText, "007", "text|007"},
      {kText, "", "text|"},
      {Type::Of(TypeId::kBytea), "\\x6869", "blob|hi"},
      {Type::Of(TypeId::kUuid), "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "text|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
      {Type::Of(TypeId::kDate), "2027-01-02", "text|2027-01-02"},
      {Type::Of(TypeId::kTime), "03:04:05", "text|03:04:05.000000"},
      {Type::Of(TypeId::kTimestamp), "0999-12-31 23:59:59.5", "text|0999-12-31T23:59:59.500000"},
      {Type::Of(TypeId::kTimestampTz), "2027-01-02 00:04:05-03", "text|2027-01-02T03:04:05.000000Z"},
      {Type::Of(TypeId::kTimestampTz), "-infinity", "text|-infinity"},
      {Type::Of(TypeId::kInterval), "1 day 02:00", "text|1 day 02:00:00"},
      {Type::Of(TypeId::kJsonb), R"({"a":1.10})", R"(text|{"a": 1.10})"},
      {kText.ArrayOf(), "{a}", R"(text|["a"])"},
  };
  std::vector<MirrorTable> tables;
  for (const auto& one : cases)
    tables.push_back({.name = "t" + std::to_string(tables.size()), .columns = {{"c", one.type}}});
  Declare(tables).OrThrow();
  for (size_t i = 0; i < tables.size(); ++i) {
    const Row row{ParseText(cases[i].type, cases[i].input, Conventions(), arena_)};
    store_->mirror()->Replace(i, {}, row).OrThrow();
    EXPECT_EQ(CommitAndQuery("SELECT typeof(c), * FROM " + tables[i].name), cases[i].stored + ";");
    EXPECT_TRUE(store_->mirror()->Replace(i, row, {}).ok()) << cases[i].input;
  }
}

TEST_F(Mirror, ReadersSeeCommitsOnlyAndTablesOutlastAReopening) {
  const MirrorTable table{.name = "select \"x\"; --",
                          .columns = {{"from", kText}, {"id", kInt}, {"n", kInt}},
                          .key = Key{1},
                          .key_not_null = true,
                          .indexes = {{{0, {.descending = true}}}}};
  const std::string all = R"(SELECT rowid, * FROM "select ""x""; --")";
  const Row first{Value::Bytes("it's"), Value::Int(7), Value::Int(1)};
  const Row second{Value::Bytes("it's"), Value::Int(7), Value()};
  const Row third{Value::Bytes("b"), Value::Int(7), Value::Int(3)};
  Declare({table}).OrThrow();
  Replace({}, first);
  EXPECT_EQ(CommitAndQuery(all), "7|it's|7|1;");
  Replace(first, second);
  EXPECT_EQ(Query(all), "7|it's|7|1;");
  EXPECT_EQ(CommitAndQuery(all), "7|it's|7|NULL;");
  Replace(second, {});
  Declare({table}).OrThrow();
  Replace(second, third);
  EXPECT_EQ(CommitAndQuery(all + R"( WHERE "from" = 'b')"), "7|b|7|3;");
  EXPECT_NE(Query("EXPLAIN QUERY PLAN " + all + R"( WHERE "from" = 'b')").find("USING INDEX"), std::string::npos);
  EXPECT_EQ(Query("CREATE TABLE other (a)", SQLITE_OPEN_READWRITE), "database is locked");
}

TEST_F(Mirror, KeysMayBeNullOrDifferOnlyBeyondFifteenDigits) {
  Declare({{.name = "v", .columns = {{"k", kNumeric}, {"n", kInt}}, .key = Key{0}}}).OrThrow();
  const Value low = Value::Decimal(1'000'000'000'000'000'001, 0);
  const Value high = Value::Decimal(1'000'000'000'000'000'002, 0);
  for (const Value key : {Value(), low, high, Value::Decimal(10, 1)}) Replace({}, {key, Value::Int(1)});
  Replace({Value(), Value::Int(1)}, {Value(), Value::Int(2)});
  Replace({low, Value::Int(1)}, {});
  Replace({Value::Decimal(10, 1), Value::Int(1)}, {Value::Decimal(100, 2), Value::Int(1)});
  EXPECT_EQ(CommitAndQuery("SELECT k_exact, n FROM v ORDER BY k"), "NULL|2;1.00|1;1000000000000000002|1;");
}

TEST_F(Mirror, AViewOfOneRowNeedsNoKeyColumns) {
  Declare({{.name = "v", .columns = {{"n", kInt}}, .key = Key{}}}).OrThrow();
  Replace({}, {Value::Int(1)});
  Replace({Value::Int(1)}, {Value::Int(2)});
  EXPECT_EQ(CommitAndQuery("SELECT * FROM v"), "2;");
}

TEST_F(Mirror, AKeylessViewLosesOneEqualRowWithoutAScan) {
  const MirrorTable table{.name = "v", .columns = {{"RowId", kInt}, {"t", kText}}};
  Declare({table}).OrThrow();
  const Row row{Value::Int(5), Value()};
  for (int i = 0; i < 3; ++i) Replace({}, row);
  Replace(row, {});
  EXPECT_EQ(CommitAndQuery("SELECT * FROM v"), "5|NULL;5|NULL;");
  const std::string plan = Query("EXPLAIN QUERY PLAN " + DesignMirror({table})[0].remove.sql);
  EXPECT_NE(plan.find("(RowId=? AND t=?)"), std::string::npos) << plan;
  EXPECT_EQ(plan.find("SCAN"), std::string::npos) << plan;
}

TEST_F(Mirror, AMissingRowStopsTheTransaction) {
  Declare({{.name = "v", .columns = {{"n", kInt}}}}).OrThrow();
  EXPECT_TRUE(FailsWith(store_->mirror()->Replace(0, Row{Value::Int(1)}, {}), "no longer matches its view"));
  EXPECT_FALSE(store_->Commit().ok());
}

TEST_F(Mirror, RefusesWhatSqliteCannotName) {
  const std::pair<std::vector<MirrorTable>, std::string> cases[] = {
      {{{"Totals", {{"a", kInt}}}, {"totals", {{"a", kInt}}}}, "views Totals and totals would have one name"},
      {{{"v", {{"id", kInt}, {"ID", kInt}}}}, "columns id and ID would have one name"},
      {{{"v", {{"sum", kNumeric}, {"SUM_exact", kText}}}}, "SUM_exact is needed for the exact text of the decimal sum"},
      {{{"_Viewkeeper_store", {{"a", kInt}}}}, "start with _viewkeeper are reserved"},
      {{{"sqlite_x", {{"a", kInt}}}}, "start with sqlite_ are reserved"},
      {{{"v", {{"rowid", kInt}, {"_rowid_", kInt}, {"oid", kInt}}}}, "cannot have all of the columns"},
      {{{"v", {}}}, "has no columns"},
  };
  for (const auto& [tables, message] : cases) EXPECT_TRUE(FailsWith(Declare(tables), message));
}

TEST_F(Mirror, RefusesATableOfAnotherShape) {
  Declare({{"v", {{"a", kInt}}}}).OrThrow();
  store_->Commit().OrThrow();
  EXPECT_TRUE(FailsWith(Declare({{"v", {{"a", kText}}}}), "was made for another schema"));
}

TEST_F(Mirror, AnotherProgramsDatabaseIsRefusedAndLeftAlone) {
  ASSERT_EQ(Query("CREATE TABLE mine (a)", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE), "");
  EXPECT_TRUE(FailsWith(OpenStore(StoreKind::kSqlite, folder_.path(), kTinyBudget), "another program's database"));
  EXPECT_TRUE(FailsWith(OpenStoreForReading(folder_.path()), "another program's database"));
  EXPECT_EQ(Query("PRAGMA journal_mode; SELECT name FROM sqlite_master"), "delete;mine;");
}

}  // namespace
}  // namespace viewkeeper
