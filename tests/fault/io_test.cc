// Operations that fail: the Nth of each kind, and all that need space.

#include <cstring>

#include "tests/fault/fault_test.h"

namespace viewkeeper::fault {
namespace {

// A store is opened, which makes or recovers it, takes steps and is closed.
struct Stretch {
  size_t first_step;
  size_t last_step;
  uint64_t seed = 0;
};

constexpr std::array kStretches = {Stretch{0, 1, 1}, Stretch{8, 9, 3}};  // Step 9 scrubs.

void Prepare(Site& site, const Stretch& stretch) {
  if (stretch.first_step > 0) KillBeforeCommit(site, stretch.first_step);
  site.Save();
}

// Returns the first error. After a failed write, later ones must fail, and reads go on if the disk can be read.
std::optional<Error> RunInto(const Mishap& mishap, const Site& site, size_t last_step) {
  Disk::Get().Arm(mishap);
  std::optional<Node> node;
  if (std::optional<Error> error = StorageErrorOf([&] { node.emplace(site); })) {
    Count("opening failed");
    return error;
  }
  std::optional<Error> error = StorageErrorOf([&] { node->RunTo(last_step); });
  if (error) Count("applying failed");
  if (error && mishap.op != Op::kRead && mishap.op != Op::kOpen && node->engine().Commit().ok() &&
      mishap.kind != Mishap::Kind::kFailForGood)
    Fail("a commit succeeded after this: {}", error->message);
  const std::optional<Error> unreadable = StorageErrorOf([&] { node->Verify(); });
  if (unreadable) Count("reading failed");
  if (unreadable && (mishap.kind == Mishap::Kind::kFullDisk || (error && mishap.kind == Mishap::Kind::kFailOnce)))
    Fail("reads did not go on: {}", unreadable->message);
  if (error && !unreadable) Count("reads went on");
  return error ? error : unreadable;
}

bool NamesCause(const Error& error, const Mishap& mishap) {
  const auto says = [&](std::string_view words) { return error.message.find(words) != std::string::npos; };
  if (error.sqlstate != sqlstate::kIo) return false;
  // RocksDB's guess, when CURRENT cannot be opened and at once can be.
  if (mishap.op == Op::kOpen && says("Direct I/O is not supported")) return true;
  return mishap.kind == Mishap::Kind::kFullDisk ? says(std::strerror(ENOSPC)) || says("disk is full")
                                                : says(std::strerror(EIO));
}

void Withstand(const Mishap& mishap, Site& site, const Stretch& stretch) {
  site.GoBack();
  InChild([&] {
    const std::optional<Error> error = RunInto(mishap, site, stretch.last_step);
    Count("case");
    if (error && !NamesCause(*error, mishap)) Fail("it was reported as: {}", error->message);
    Disk::Get().Heal();
    Node node(site);
    node.Verify();
    node.RunTo(site.last_step());
    VerifyFolder(site);
  });
}

Counts CountOperations(const Site& site, const Stretch& stretch) {
  Counts earlier = TakeCounts();
  InChild([&] { RunInto({.at = INT64_MAX}, site, stretch.last_step); });
  Counts counts = TakeCounts();
  for (const auto& [name, count] : earlier) Count(name, count);
  return counts;
}

}  // namespace

TEST_P(Faults, FailedOperations) {
  for (const Stretch& stretch : kStretches) {
    Site site(GetParam(), seed_ + stretch.seed, stretch.last_step + 1);
    Prepare(site, stretch);
    Counts operations = CountOperations(site, stretch);
    for (size_t op = 0; op < kOpNames.size(); ++op) {
      const int64_t total = operations[std::string(kOpNames[op])];
      fmt::print("from step {}: {} of {}\n", stretch.first_step, total, kOpNames[op]);
      const int64_t values = std::min(total, Cases(on_rocksdb() ? 24 : 45, total));
      for (int64_t i = 0; i < values; ++i) {
        // The first few of each kind, which fall in the recovery, and the others spread over the rest.
        const int64_t at = std::max(i, i * i * total / (values * values));
        for (const Mishap::Kind kind : {Mishap::Kind::kFailOnce, Mishap::Kind::kFailForGood}) {
          const std::string name = fmt::format("from step {}, {} {} fails {}", stretch.first_step, kOpNames[op], at,
                                               kind == Mishap::Kind::kFailOnce ? "once" : "for good");
          Passes(name, [&] { Withstand({kind, static_cast<Op>(op), at}, site, stretch); });
        }
      }
    }
  }
  ExpectCounted({"struck at a read", "struck at a write", "struck at a sync",
                 on_rocksdb() ? "struck at a rename" : "struck at a delete", "opening failed", "applying failed",
                 "reading failed", "reads went on"});
}

TEST_P(Faults, FullDisk) {
  for (int64_t round = 0; round < Cases(3, 30); ++round) {
    const uint64_t seed = NextSeed();
    const Stretch stretch{static_cast<size_t>(round % 3 * 4), 12};
    Site site(GetParam(), seed, stretch.last_step + 1);
    Prepare(site, stretch);
    const int64_t writes = CountOperations(site, stretch)["write"];
    for (int64_t i = 0; i < 8; ++i) {
      const int64_t at = Below(1 + (writes >> i));
      Passes(fmt::format("seed {}, full at write {}", seed, at), [&] {
        Withstand({Mishap::Kind::kFullDisk, Op::kWrite, at}, site, stretch);
      });
    }
  }
  ExpectCounted({"applying failed", "reads went on"});
}

}  // namespace viewkeeper::fault
