// Times one event, committed on its own, at each scenario's usual size and at ten times that.
// Usage: cost_bench FOLDER [SCENARIO]

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <thread>

#include "tests/cost/scenarios/scenarios.h"
#include "views/base/check.h"
#include "views/store/open_store.h"

namespace viewkeeper {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

// Reads the first and the last order throughout, and gives the longest read.
Microseconds ReadUntil(const Engine& engine, int64_t size, const std::atomic<bool>& done) {
  Microseconds longest{};
  while (!done) {
    const Clock::time_point start = Clock::now();
    ViewReader reader = engine.Read().OrThrow();
    CHECK(ReadCell(reader, 0, 1) == ReadCell(reader, size - 1, 1), "a reader saw half of the renaming");
    longest = std::max<Microseconds>(longest, Clock::now() - start);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return longest;
}

void Measure(const CostScenario& scenario, int64_t size, StoreKind kind, const std::string& folder) {
  const auto engine = Engine::Open(SchemaOf(scenario), OpenStore(kind, folder, {}).OrThrow(), {}).OrThrow();
  Feeder feeder(*engine);
  scenario.load(feeder, size);
  feeder.Commit();

  const bool fans_out = &scenario == &CarrierScenario();
  const int64_t events = fans_out ? 1 : 1000;
  std::atomic<bool> done = !fans_out;
  Microseconds longest_read{};
  std::thread reading([&] { longest_read = ReadUntil(*engine, size, done); });
  const Clock::time_point start = Clock::now();
  for (int64_t n = 0; n < events; ++n) {
    scenario.change(feeder, size, n);
    feeder.Commit();
  }
  const Microseconds each = (Clock::now() - start) / events;
  done = true;
  reading.join();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{:<27}{:<9}{:>10}{:>14.2f}{:>9}{:>17}\n", scenario.name,
             kind == StoreKind::kRocksDb ? "rocksdb" : "sqlite", size, each.count() / 1000, usage.ru_maxrss / 1024,
             fans_out ? fmt::format("{:.1f}", longest_read.count() / 1000) : "");
}

// In a process of its own, so that the peak memory is its alone.
bool MeasureApart(const CostScenario& scenario, int64_t size, StoreKind kind, const std::string& folder) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    Measure(scenario, size, kind, folder);
    std::exit(0);
  }
  int status = 1;
  waitpid(child, &status, 0);
  std::filesystem::remove_all(folder);
  return status == 0;
}

}  // namespace
}  // namespace viewkeeper

int main(int argc, char** argv) {
  using namespace viewkeeper;
  if (argc < 2 || std::filesystem::exists(argv[1])) {
    fmt::print(stderr, "usage: cost_bench FOLDER [SCENARIO], where FOLDER does not exist yet\n");
    return 2;
  }
  std::vector<const CostScenario*> scenarios;
  for (const CostScenario& scenario : CostScenarios()) scenarios.push_back(&scenario);
  scenarios.push_back(&CarrierScenario());
  std::erase_if(scenarios, [&](const CostScenario* scenario) { return argc > 2 && scenario->name != argv[2]; });
  fmt::print("{:<27}{:<9}{:>10}{:>14}{:>9}{:>17}\n", "scenario", "store", "rows", "ms an event", "RSS MiB",
             "longest read ms");
  for (const CostScenario* scenario : scenarios) {
    for (const StoreKind kind : {StoreKind::kRocksDb, StoreKind::kSqlite}) {
      for (const int64_t times : {1, 10}) {
        if (!MeasureApart(*scenario, scenario->usual_size * times, kind, argv[1])) return 1;
      }
    }
  }
  return 0;
}
