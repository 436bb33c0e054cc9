#include "tests/differential/trial.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/differential/plan_forms.h"
#include "tests/differential/replica.h"

namespace viewkeeper::differential {
namespace {

constexpr size_t kRowsMax = 3000;
constexpr size_t kRowsShownMax = 6;

std::string RowsOnlyIn(const char* side, const std::vector<Row>& rows, const std::vector<Row>& others) {
  std::vector<Row> only;
  std::ranges::set_difference(rows, others, std::back_inserter(only));
  std::string text;
  for (size_t i = 0; i < std::min(only.size(), kRowsShownMax); ++i) {
    text += fmt::format("\n  only {}:", side);
    for (const std::optional<std::string>& value : only[i]) text += " " + Quoted(value);
  }
  return text;
}

bool IsUnique(const std::vector<Row>& rows, const std::vector<uint32_t>& key) {
  std::set<Row> seen;
  return std::ranges::all_of(rows, [&](const Row& row) {
    Row values;
    for (const uint32_t column : key) values.push_back(row[column]);
    return seen.insert(values).second;
  });
}

}  // namespace

Trial::Trial(Postgres& postgres, uint64_t seed, bool plain_tables, Counters& counters)
    : postgres_(postgres),
      seed_(seed),
      counters_(counters),
      dice_(seed),
      tables_(RandomTables(dice_, plain_tables)),
      time_zone_(dice_.OneOf({"UTC", "UTC", "America/New_York", "Asia/Kolkata"})) {
  postgres_.Reset(time_zone_);
  postgres_.Require(TablesSql(tables_));
}

Result<Schema> Trial::Compile() const {
  SchemaOptions options{.conventions = Conventions::Make(time_zone_, "C.UTF-8").OrThrow()};
  for (const TableSpec& table : tables_) options.keep_columns.push_back(table.name + ".padding");
  std::vector<SchemaFile> files = {
      {"tables.sql", "CREATE EXTENSION citext;" + TablesSql(tables_) + ForeignKeysSql(tables_)}};
  for (const TrialView& view : views_) files.push_back({view.name + ".sql", view.sql});
  return Schema::Compile(files, options);
}

Trial::Verdict Trial::Add(const TrialView& view, std::string& reason) {
  // Some of PostgreSQL's refusals come only with planning.
  if (const Answer answer = postgres_.Ask(view.sql + "TABLE " + view.name); answer.error) {
    reason = *answer.error;
    return Verdict::kInvalid;
  }
  views_.push_back(view);
  const Result<Schema> schema = Compile();
  if (schema.ok()) return Verdict::kAdded;
  views_.pop_back();
  reason = schema.error().message;
  return Verdict::kRefused;
}

std::vector<std::vector<Answer>> Trial::AskPostgres(const std::vector<Round>& history) {
  std::vector<std::vector<Answer>> answers;
  for (const Round& round : history) {
    postgres_.Require(LoadSql(tables_, round));
    postgres_.SetClock(round.clock_us);
    answers.emplace_back();
    for (size_t i = 0; i < views_.size(); ++i) {
      answers.back().push_back(postgres_.Ask(fmt::format("SELECT * FROM {}", views_[i].name)));
      if (answers.back().back().rows.size() > kRowsMax) views_.resize(i);
    }
  }
  return answers;
}

void Trial::CompareTypes(const Schema& schema) {
  for (const View& view : schema.catalog().views) {
    std::vector<Row> columns;
    columns.reserve(view.columns.size());
    for (const Field& column : view.columns) columns.push_back({column.name, column.type.Name()});
    std::ranges::sort(columns);
    const std::vector<Row> expected = postgres_.Require(fmt::format(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '{}'::regclass",
        view.name));
    if (columns == expected) continue;
    ADD_FAILURE() << "seed " << seed_ << ": the columns differ" << RowsOnlyIn("PostgreSQL", expected, columns)
                  << RowsOnlyIn("ours", columns, expected) << "\n"
                  << view.select_sql;
  }
}

std::string Trial::Judge(const TrialView& view, const Round& round, const Answer& expected, const Answer& actual) {
  if (!expected.error && !actual.error) {
    ++counters_[expected.rows.empty() ? "result: no rows" : "result: rows"];
    return RowsOnlyIn("PostgreSQL", expected.rows, actual.rows) + RowsOnlyIn("ours", actual.rows, expected.rows);
  }
  if (expected.error && actual.error) {
    ++counters_["result: both fail"];
    return "";
  }
  if (view.may_fail_either_way && round.poisoned) {
    ++counters_[expected.error ? "open order: only PostgreSQL fails" : "open order: only we fail"];
    return "";
  }
  return expected.error ? "only PostgreSQL fails: " + *expected.error : "only we fail: " + *actual.error;
}

size_t Trial::Run() {
  const std::vector<Round> history = RandomHistory(dice_, tables_);
  const std::vector<std::vector<Answer>> answers = AskPostgres(history);
  const Schema schema = Compile().OrThrow();
  CompareTypes(schema);
  CountPlanForms(schema.plan(), tables_, history, counters_);
  Replica replica(schema, tables_, dice_, counters_);
  std::vector<bool> reported(views_.size());
  for (size_t round = 0; round < history.size(); ++round) {
    replica.Apply(history[round]);
    for (size_t i = 0; i < views_.size(); ++i) {
      const Answer& expected = answers[round][i];
      const Answer actual = replica.Read(views_[i].name);
      std::string fault = Judge(views_[i], history[round], expected, actual);
      const std::optional<std::vector<uint32_t>> key = replica.KeyOf(views_[i].name);
      if (key && !IsUnique(expected.rows, *key)) fault += "\n  the derived key is not unique";
      if (round > 0 && answers[round - 1][i].error && !expected.error && !actual.error)
        ++counters_["result: an error clears"];
      if (fault.empty() || reported[i]) continue;
      reported[i] = true;
      ADD_FAILURE() << fmt::format("seed {}, round {}, view {}: {}\n{}-- Time zone {}, clock {} s, tables:\n{}{}{}",
                                   seed_, round, views_[i].name, fault, views_[i].sql, time_zone_,
                                   history[round].clock_us / 1'000'000, TablesSql(tables_), ForeignKeysSql(tables_),
                                   LoadSql(tables_, history[round]));
    }
  }
  return views_.size();
}

}  // namespace viewkeeper::differential
