// Where the commits fall, and the order in which partitions are read, must not change how a history ends.

#include <algorithm>

#include "tests/fault/fault_test.h"

namespace viewkeeper::fault {
namespace {

constexpr size_t kSteps = 10;

struct End {
  Views views;
  bool is_in_doubt = false;

  bool operator==(const End&) const = default;
};

End ApplyInBatches(StoreKind kind, const Schema& schema, const std::vector<Delivery>& deliveries, size_t batch_size) {
  Replica replica(kind);
  replica.Start(schema, {});
  for (size_t count = 0; const auto& [event, partition, offset] : deliveries) {
    replica.Add(event, partition, offset);
    if (++count % batch_size != 0) continue;
    replica.Apply();
    replica.engine().Commit().OrThrow();
  }
  replica.Apply();
  replica.engine().Settle().OrThrow();
  replica.engine().Commit().OrThrow();
  return {DumpViews(replica), IsInDoubt(*replica.engine().status())};
}

void RequireSameEnds(StoreKind kind, const History& history) {
  std::vector<Delivery> deliveries;
  for (const Step& step : history.steps) std::ranges::copy(step.deliveries, std::back_inserter(deliveries));
  const End at_once = ApplyInBatches(kind, history.schema, deliveries, 1000);
  for (const size_t size : {1, 7}) {
    if (ApplyInBatches(kind, history.schema, deliveries, size) != at_once) Fail("batches of {} end otherwise", size);
  }
  // In some orders a large value is never seen, which the engine must then say.
  std::ranges::stable_sort(deliveries, std::greater(), &Delivery::partition);
  const End reordered = ApplyInBatches(kind, history.schema, deliveries, 50);
  for (const End* end : {&at_once, &reordered}) {
    if (!end->is_in_doubt && end->views != history.source) Fail("an order of partitions does not end as the source");
  }
  Count(at_once.is_in_doubt || reordered.is_in_doubt ? "ended in doubt" : "ended as the source");
}

}  // namespace

// The stores share the seeds between them.
TEST_P(Faults, BatchIndependence) {
  seed_ += on_rocksdb() ? 0 : 10'000;
  for (int64_t left = Cases(25, 1000); left > 0; --left) {
    const uint64_t seed = NextSeed();
    Passes(fmt::format("seed {}", seed), [&] { InChild([&] { RequireSameEnds(GetParam(), History(seed, kSteps)); }); });
  }
  Counts counts = ExpectCounted({"ended as the source"});
  EXPECT_GT(counts["ended as the source"], counts["ended in doubt"]);
}

}  // namespace viewkeeper::fault
