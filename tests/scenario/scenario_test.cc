#include <absl/strings/str_join.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "tests/scenario/runner.h"

namespace viewkeeper::scenario {
namespace {

struct Trial {
  Case script;
  StoreKind store;
};

void PrintTo(const Trial& trial, std::ostream* out) { *out << trial.script.name; }

std::vector<Trial> AllTrials() {
  std::set<std::string> paths;
  for (const auto& file : std::filesystem::directory_iterator(VIEWKEEPER_SOURCE_DIR "/tests/scenario")) {
    if (file.path().extension() == ".scenario") paths.insert(file.path());
  }
  std::vector<Trial> trials;
  for (const std::string& path : paths) {
    for (const Case& script : ReadCases(path)) {
      for (const StoreKind store : {StoreKind::kRocksDb, StoreKind::kSqlite}) trials.push_back({script, store});
    }
  }
  return trials;
}

std::string NameOf(const testing::TestParamInfo<Trial>& info) {
  const auto& [script, store] = info.param;
  std::string name = std::filesystem::path(script.path).stem().string() + "_" + script.name +
                     (store == StoreKind::kRocksDb ? "_rocksdb" : "_sqlite");
  std::ranges::replace_if(
      name, [](unsigned char character) { return std::isalnum(character) == 0; }, '_');
  return name;
}

bool Matches(const std::string& actual, const std::string& expected) {
  return expected.ends_with("...") ? actual.starts_with(expected.substr(0, expected.size() - 3)) : actual == expected;
}

class Scenario : public testing::TestWithParam<Trial> {};

TEST_P(Scenario, Holds) {
  const auto& [script, store] = GetParam();
  Runner runner(script.schema, store);
  for (const Step& step : script.steps) {
    const Lines lines = runner.Run(step);
    if (std::ranges::equal(lines, step.block, Matches)) continue;
    ADD_FAILURE_AT(script.path.c_str(), step.line)
        << step.verb << " " << step.text << "\n  " << absl::StrJoin(lines, "\n  ") << "\nexpected\n  "
        << absl::StrJoin(step.block, "\n  ");
    if (!lines.empty() && lines[0].starts_with("error") && step.block.empty()) return;
  }
}

INSTANTIATE_TEST_SUITE_P(Files, Scenario, testing::ValuesIn(AllTrials()), NameOf);

}  // namespace
}  // namespace viewkeeper::scenario
