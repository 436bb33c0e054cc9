// A kill at each CrashPoint() in the sources. One that no workload reaches fails the test.

#include <filesystem>
#include <set>

#include "tests/fault/fault_test.h"
#include "tests/fault/workloads.h"

namespace viewkeeper::fault {
namespace {

std::set<std::string> DeclaredPoints() {
  constexpr std::string_view kCall = "CrashPoint(\"";
  std::set<std::string> points;
  for (const char* folder : {VIEWKEEPER_SOURCE_DIR "/views", VIEWKEEPER_SOURCE_DIR "/service"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      const std::string text = entry.is_regular_file() ? ReadFile(entry.path()) : "";
      for (size_t at = text.find(kCall); at != text.npos; at = text.find(kCall, at)) {
        at += kCall.size();
        points.insert(text.substr(at, text.find('"', at) - at));
      }
    }
  }
  return points;
}

// Kills the workload once at each of `points` that it passes, and takes those out.
void KillAtEach(const Workload& workload, Site& site, std::mt19937_64& random, std::set<std::string>& points,
                Counts& kills) {
  workload.prepare(site);
  site.Save();
  TakeCounts();
  InChild([&] { workload.run(site); });
  for (const auto& [point, passes] : TakeCounts()) {
    if (points.erase(point) == 0) continue;
    const auto time = static_cast<int64_t>(1 + random() % passes);
    site.GoBack();
    const Status survived = Catch([&, &point = point] {
      const Ending ending = InChild([&] {
        Node::KillAt(point, time);
        workload.run(site);
      });
      if (ending != Ending::kKilled) Fail("it was not reached again");
      InChild([&] { workload.recover(site); });
    });
    if (!survived.ok()) Fail("{}, at pass {} of {}: {}", workload.name, time, point, survived.error().ToString());
    ++kills[point];
  }
}

TEST(CrashPoints, AreEachReachedAndSurvived) {
  const std::set<std::string> declared = DeclaredPoints();
  ASSERT_FALSE(declared.empty());
  const int64_t times = Cases(1, 20);
  std::mt19937_64 random(1);
  Counts kills;
  // Three seeds in a row have the three memory budgets.
  for (int64_t seed = 0; seed < 3 * times; ++seed) {
    for (const StoreKind kind : {StoreKind::kRocksDb, StoreKind::kSqlite}) {
      std::set<std::string> points = declared;
      for (const Workload& workload : Workloads()) {
        Site site(kind, seed, kWorkloadSteps);
        const Status status = Catch([&] { KillAtEach(workload, site, random, points, kills); });
        ASSERT_TRUE(status.ok()) << "seed " << seed << (kind == StoreKind::kSqlite ? " on SQLite, " : " on RocksDB, ")
                                 << status.error().ToString();
      }
    }
  }
  for (const std::string& point : declared) {
    fmt::print("{:9} {}\n", kills[point], point);
    EXPECT_GE(kills[point], times) << "no workload reaches " << point;
  }
}

}  // namespace
}  // namespace viewkeeper::fault
