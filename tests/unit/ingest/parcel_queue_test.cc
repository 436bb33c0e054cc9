#include "service/ingest/parcel_queue.h"

#include <gtest/gtest.h>

#include "service/ingest/look_ahead.h"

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
  for (size_t left = queue.Await({}); left > 0; --left) queue.Release(queue.Take());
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

TEST(LookAhead, NamesEachParcelOnceAndAWindowEarly) {
  ParcelQueue queue({}, 10 * Parcel::kFullBytes);
  for (uint32_t number = 0; number < 10; ++number) {
    std::unique_ptr<Parcel> parcel = queue.Acquire();
    parcel->batch.AddPassedOver({.origin = number});
    queue.Push(std::move(parcel));
  }
  std::string seen;
  const auto number_of = [](const ChangeBatch& batch) { return std::to_string(batch.changes()[0].header.origin); };
  const auto note = [&](const std::vector<const ChangeBatch*>& window) {
    seen += "(";
    for (const ChangeBatch* batch : window) seen += number_of(*batch);
    seen += ")";
  };
  LookAhead look_ahead(queue);
  for (size_t left = queue.Await({}); left > 0; --left) {
    const std::unique_ptr<Parcel> parcel = queue.Take();
    if (look_ahead.Advance()) note(look_ahead.NextWindow());
    seen += number_of(parcel->batch);
    if (seen.ends_with('3')) note(look_ahead.StartOver());
  }
  EXPECT_EQ(seen, "(12)0(34)12(56)3(45)(67)45(89)67()89");
}

}  // namespace
}  // namespace viewkeeper
