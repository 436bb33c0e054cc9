// Kills and power cuts at random moments, one after another in the life of each store.

#include "tests/fault/fault_test.h"

namespace viewkeeper::fault {
namespace {

constexpr size_t kSteps = 30;

struct Crash {
  Mishap mishap;
  std::optional<size_t> after_steps;  // If absent, it is armed before the store is opened.
  bool follows_failed_sync = false;
};

// A third of the way through its history, a store is given edited views.
const Schema& SchemaNow(const Site& site) {
  return SharedPromises().step < kSteps / 3 ? site.history.schema : site.history.edited_schema;
}

// A sync fails and the process ends, so the next one finds a commit that is written but may not be durable.
void ServeAfterFailedSync(const Site& site, size_t after_steps, uint64_t seed) {
  StorageErrorOf([&] {
    Node node(site, SchemaNow(site));
    node.RunTo(node.step() + after_steps);
    Disk::Get().Arm({.kind = Mishap::Kind::kFailForGood, .op = Op::kSync});
    node.RunTo(site.last_step());
  });
  Disk::Get().Heal();
  const size_t acknowledged = SharedPromises().step;
  Node node(site, SchemaNow(site));
  node.Verify();
  if (node.step() > acknowledged) Count("unacknowledged commit served");
  Disk::Get().CutPower(seed);
}

void LiveUntil(const Crash& crash, const Site& site) {
  VerifyFolder(site);
  if (crash.follows_failed_sync) ServeAfterFailedSync(site, crash.after_steps.value_or(0), crash.mishap.seed);
  if (!crash.after_steps) Disk::Get().Arm(crash.mishap);
  Count("opening begun");
  Node node(site, SchemaNow(site));
  Count("opening finished");
  node.Verify();
  if (crash.after_steps) {
    node.RunTo(node.step() + *crash.after_steps);
    Disk::Get().Arm(crash.mishap);
  }
  node.RunTo(site.last_step());
}

class Crashes {
 public:
  Crashes(Mishap::Kind kind, std::mt19937_64& random) : kind_(kind), random_(random) {}

  // Until the history has been applied to its end.
  void Survive(const Site& site) {
    do {
      if (InChild([&, crash = Next()] { LiveUntil(crash, site); }) == Ending::kFinished) break;
      Count("crash");
      ++count;
    } while (SharedPromises().step < site.last_step());
    InChild([&] {
      VerifyFolder(site);
      Node(site, SchemaNow(site)).Verify();
    });
  }

  int64_t count = 0;

 private:
  Crash Next() {
    Crash crash{.mishap = {.kind = kind_, .seed = random_()}};
    // Syncs are few among the operations, and most is at stake just before one.
    if (random_() % 3 == 0) crash.mishap.op = Op::kSync;
    crash.mishap.at = static_cast<int64_t>(random_() % (crash.mishap.op ? 8 : uint64_t{8} << random_() % 5));
    if (random_() % 4 != 0) crash.after_steps = random_() % 4;
    crash.follows_failed_sync = kind_ == Mishap::Kind::kPowerCut && random_() % 5 == 0;
    return crash;
  }

  Mishap::Kind kind_;
  std::mt19937_64& random_;
};

std::vector<std::string> SignsOfWork(StoreKind kind) {
  if (kind == StoreKind::kSqlite) return {"feed checked", "rebuild.swapped", "mirror checked", "page checkpointed"};
  return {"feed checked",       "rebuild.swapped", "table file written", "table file compacted away",
          "undo.piece_written", "table.written"};
}

}  // namespace

TEST_P(Faults, Kills) {
  for (Crashes kills(Mishap::Kind::kKill, random_); kills.count < Cases(50, 1000);) {
    const uint64_t seed = NextSeed();
    if (!Passes(fmt::format("seed {}", seed), [&] { kills.Survive(Site(GetParam(), seed, kSteps)); })) return;
  }
  Counts counts = ExpectCounted(SignsOfWork(GetParam()));
  EXPECT_GT(counts["commit.begun"], counts["commit.durable"]) << "no kill fell within a commit";
}

TEST_P(Faults, PowerCuts) {
  for (Crashes cuts(Mishap::Kind::kPowerCut, random_); cuts.count < Cases(100, 1000);) {
    const uint64_t seed = NextSeed();
    if (!Passes(fmt::format("seed {}", seed), [&] { cuts.Survive(Site(GetParam(), seed, kSteps)); })) return;
  }
  std::vector<std::string> names = SignsOfWork(GetParam());
  names.insert(names.end(), {"unsynced data dropped", "unsynced data torn", "unacknowledged commit served"});
  Counts counts = ExpectCounted(names);
  EXPECT_GT(counts["opening begun"], counts["opening finished"]) << "no cut fell within a recovery";
}

}  // namespace viewkeeper::fault
