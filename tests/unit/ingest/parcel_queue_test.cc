#include "service/ingest/parcel_queue.h"

#include <gtest/gtest.h>

namespace viewkeeper {
namespace {

constexpr size_t kParcels = 4;
constexpr size_t kBytes = kParcels * Parcel::kFullBytes;

// Pushes parcels as a reader that is far behind does, until there is no room, and says how many.
size_t Fill(ParcelQueue& queue) {
  size_t pushed = 0;
  for (; queue.HasRoom(); ++pushed) {
    std::unique_ptr<Parcel> parcel = queue.Acquire();
    while (parcel->batch.bytes() < Parcel::kFullBytes * 3 / 4) parcel->batch.AddPassedOver({});
    queue.Push(std::move(parcel));
  }
  return pushed;
}

void Drain(ParcelQueue& queue) {
  for (std::unique_ptr<Parcel>& parcel : queue.TakeAll({})) queue.Release(std::move(parcel));
}

TEST(ParcelQueue, GrowsOnlyWhileBothThreadsTakeTurnsWaiting) {
  ParcelQueue queue({}, kBytes);
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(Fill(queue), kParcels);
    Drain(queue);
  }
  Drain(queue);
  EXPECT_EQ(Fill(queue), 2 * kParcels);
  for (int round = 0; round < 10; ++round) {
    Drain(queue);
    Fill(queue);
  }
  Drain(queue);
  EXPECT_EQ(Fill(queue), kParcels);
}

TEST(ParcelQueue, DoesNotGrowBecauseTheReaderCaughtUp) {
  ParcelQueue queue({}, kBytes);
  Fill(queue);
  Drain(queue);
  queue.Push(queue.Acquire());
  Drain(queue);
  Drain(queue);
  EXPECT_EQ(Fill(queue), kParcels);
}

}  // namespace
}  // namespace viewkeeper
