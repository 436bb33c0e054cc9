#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "tests/differential/generator.h"

namespace viewkeeper::differential {
namespace {

constexpr size_t kViewsPerTrial = 5;
constexpr size_t kViewsByDefault = 200;
constexpr size_t kRefusalsPerThousandMax = 20;

// Each must occur in some view that was compared.
const std::vector<std::string> kConstructs = {" LEFT JOIN ",
                                              " RIGHT JOIN ",
                                              " FULL JOIN ",
                                              " CROSS JOIN ",
                                              " USING ",
                                              " LATERAL (",
                                              "(EXISTS ",
                                              "NOT EXISTS ",
                                              " IN (SELECT",
                                              " NOT IN (SELECT",
                                              " ANY (SELECT",
                                              " ALL (SELECT",
                                              "ARRAY(SELECT",
                                              " = ANY (t",
                                              "WITH w",
                                              "WITH RECURSIVE",
                                              " UNION (",
                                              " UNION ALL (",
                                              " INTERSECT ",
                                              " EXCEPT ",
                                              "VALUES ",
                                              " HAVING ",
                                              "GROUPING SETS",
                                              "ROLLUP",
                                              "CUBE",
                                              " ROWS BETWEEN ",
                                              " RANGE BETWEEN ",
                                              " GROUPS BETWEEN ",
                                              " EXCLUDE ",
                                              "row_number()",
                                              "rank()",
                                              "lag(",
                                              " LIMIT ",
                                              " OFFSET ",
                                              " AS place ",
                                              "DISTINCT ON",
                                              "SELECT DISTINCT t",
                                              "unnest(",
                                              "generate_series(",
                                              "WITH ORDINALITY",
                                              "FROM view",
                                              "CREATE VIEW",
                                              "RETURNS TABLE",
                                              "bounded(t",
                                              " FILTER (",
                                              "(DISTINCT ",
                                              "array_agg(",
                                              "string_agg(",
                                              "jsonb_agg(",
                                              "bool_",
                                              "stddev",
                                              "percentile_",
                                              "now()",
                                              "CURRENT_DATE",
                                              " - 13)"};

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

// What the test was at, should the engine crash.
std::string last_words;

void SayLastWords(int signal) {
  std::ignore = write(STDERR_FILENO, last_words.data(), last_words.size());
  std::ignore = std::signal(signal, SIG_DFL);
  std::ignore = std::raise(signal);
}

size_t RunTrial(Postgres& postgres, uint64_t seed, Counters& counters, size_t& refusals) {
  Trial trial(postgres, seed, false, counters);
  Generator generator(trial.dice(), trial.tables());
  std::vector<TrialView> added;
  last_words = fmt::format("seed {}:\n{}{}", seed, TablesSql(trial.tables()), ForeignKeysSql(trial.tables()));
  while (added.size() < kViewsPerTrial) {
    const TrialView view = generator.Next();
    const size_t known = last_words.size();
    last_words += view.sql;
    std::string reason;
    const Trial::Verdict verdict = trial.Add(view, reason);
    if (verdict == Trial::Verdict::kAdded) {
      generator.Keep();
      added.push_back(view);
      continue;
    }
    last_words.resize(known);
    if (verdict == Trial::Verdict::kInvalid) {
      ++counters["left out: PostgreSQL refuses it"];
      continue;
    }
    ++refusals;
    if (++counters["refused: " + reason] == 1)
      std::cout << "seed " << seed << " refused: " << reason << "\n" << view.sql;
  }
  size_t compared = 0;
  if (const Status status = Catch([&] { compared = trial.Run(); }); !status.ok())
    ADD_FAILURE() << status.error().ToString() << "\n" << last_words;
  for (size_t i = 0; i < compared; ++i) {
    for (const std::string& construct : kConstructs)
      counters["sql: " + construct] += added[i].sql.find(construct) == std::string::npos ? 0 : 1;
  }
  if (compared < added.size()) counters["left out: too many rows"] += static_cast<int>(added.size() - compared);
  return compared;
}

// VIEWKEEPER_DIFFERENTIAL_VIEWS and VIEWKEEPER_DIFFERENTIAL_SEED choose how many, and the first trial's seed.
TEST(RandomViews, EqualPostgres) {
  const uint64_t wanted = Setting("VIEWKEEPER_DIFFERENTIAL_VIEWS", kViewsByDefault);
  for (const int signal : {SIGABRT, SIGSEGV}) std::ignore = std::signal(signal, SayLastWords);
  Postgres postgres;
  Counters counters = {
      {"engine: tiny budget", 0}, {"engine: reopened", 0}, {"result: both fail", 0}, {"result: an error clears", 0}};
  size_t compared = 0;
  size_t refusals = 0;
  // The rarest forms may take a few more views to come up.
  const auto lacks_a_form = [&] {
    return wanted >= kViewsByDefault && compared < 3 * wanted &&
           std::ranges::any_of(counters, [](const auto& counter) { return counter.second == 0; });
  };
  for (uint64_t seed = Setting("VIEWKEEPER_DIFFERENTIAL_SEED", 1); compared < wanted || lacks_a_form(); ++seed)
    compared += RunTrial(postgres, seed, counters, refusals);

  std::cout << compared << " views compared, " << refusals << " refused\n";
  for (const auto& [name, count] : counters) std::cout << fmt::format("{:>8}  {}\n", count, name);
  if (wanted < kViewsByDefault) return;
  EXPECT_LE(refusals * 1000, compared * kRefusalsPerThousandMax);
  EXPECT_GT(counters["result: rows"], counters["result: no rows"]);
  for (const auto& [name, count] : counters) EXPECT_GT(count, 0) << name;
}

}  // namespace
}  // namespace viewkeeper::differential
