#include "service/demo/shop.h"

#include <algorithm>
#include <array>

namespace viewkeeper {
namespace {

using Row = EventWriter::Row;

constexpr std::array kCarriers = {"Rápido", "Northline", "Parcel & Co"};
constexpr std::array kCities = {"São Paulo", "Curitiba", "Recife", "Belém", "Porto Alegre"};
constexpr std::array kVolumeStates = {"CREATED", "IN_TRANSIT", "OUT_FOR_DELIVERY", "DELIVERED"};
constexpr std::array kOrderStatuses = {"NEW", "SHIPPED", "SHIPPED", "DELIVERED"};
constexpr size_t kLastStage = kVolumeStates.size() - 1;

// The snapshot must fit in the embedded broker, which keeps 5 MiB of each partition.
constexpr int64_t kSnapshotOrders = 200;
constexpr size_t kOrdersMax = 1000;
constexpr int64_t kClients = 40;
constexpr int64_t kVolumesMax = 3;
constexpr int64_t kHourUs = int64_t{3600} * 1000 * 1000;

int64_t VolumeCount(int64_t order_id) { return 1 + order_id % kVolumesMax; }
int64_t VolumeId(int64_t order_id, int64_t volume) { return order_id * kVolumesMax + volume; }

// Looks random, but is the same each time that the row is written.
int64_t Scatter(int64_t id, int64_t least, int64_t most) { return least + id * 7919 % (most - least + 1); }

}  // namespace

Shop::Shop(EventWriter& writer) : writer_(writer), random_(static_cast<uint32_t>(writer.time_us())) {}

void Shop::WriteSnapshot() {
  std::vector<Row> rows;
  for (size_t i = 0; i < kCarriers.size(); ++i) {
    rows.push_back({"carriers", 0, static_cast<int64_t>(i + 1), fmt::format(R"("name":"{}")", kCarriers[i])});
  }
  for (int64_t id = 1; id <= kSnapshotOrders; ++id) {
    Order& order = orders_.emplace_back(Order{.id = id});
    for (int64_t stage = 0; stage <= id % std::ssize(kVolumeStates); ++stage) {
      order.stage_time_us.push_back(writer_.time_us() - (Scatter(id, 30, 60) - 8 * stage) * kHourUs);
    }
    std::ranges::move(AllRows(order), std::back_inserter(rows));
  }
  for (const Row& row : rows) writer_.Snapshot(row, &row == &rows.back());
}

void Shop::Step() {
  writer_.BeginTransaction();
  Order& order = orders_[random_() % orders_.size()];
  order.stage() < kLastStage ? Advance(order) : PlaceOrder();
}

void Shop::WriteHeartbeat() {
  writer_.BeginTransaction();
  writer_.Update({"viewkeeper_heartbeat", 0, 1, R"("beat_at":)" + EventWriter::Timestamp(writer_.time_us())});
}

void Shop::Advance(Order& order) {
  order.stage_time_us.push_back(writer_.time_us());
  for (int64_t volume = 0; volume < VolumeCount(order.id); ++volume) {
    writer_.Update(VolumeRow(order, volume));
    writer_.Insert(HistoryRow(order, volume, order.stage()));
  }
  writer_.Update(OrderRow(order));
}

void Shop::PlaceOrder() {
  orders_.push_back({.id = orders_.back().id + 1, .stage_time_us = {writer_.time_us()}});
  for (const Row& row : AllRows(orders_.back())) writer_.Insert(row);
  if (orders_.size() <= kOrdersMax) return;
  const auto oldest = orders_.begin() + kSnapshotOrders;
  for (const Row& row : AllRows(*oldest)) writer_.Delete(row);
  orders_.erase(oldest);
}

Row Shop::OrderRow(const Order& order) {
  const int64_t created_us = order.stage_time_us.front();
  return {
      "orders", order.id, order.id,
      fmt::format(R"("order_number":"SO-{:06}","client_id":{},"carrier_id":{},"status":"{}","freight":{},)"
                  R"("destination_zip":"{:05}-000","promised_on":{},"notes":null,"created_at":{})",
                  order.id, Scatter(order.id, 1, kClients), Scatter(order.id / 2, 1, kCarriers.size()),
                  kOrderStatuses[order.stage()], EventWriter::Decimal(Scatter(order.id, 900, 9900)),
                  Scatter(order.id, 1000, 99999), created_us / (24 * kHourUs) + 4, EventWriter::Timestamp(created_us))};
}

Row Shop::VolumeRow(const Order& order, int64_t volume) {
  const int64_t id = VolumeId(order.id, volume);
  return {"volumes", order.id, id,
          fmt::format(R"("order_id":{},"tracking_code":"BR{:09}","weight_kg":{},"state":"{}")", order.id, id,
                      EventWriter::Decimal(Scatter(id, 200, 25000)), kVolumeStates[order.stage()])};
}

Row Shop::HistoryRow(const Order& order, int64_t volume, size_t stage) {
  const int64_t volume_id = VolumeId(order.id, volume);
  const int64_t id = volume_id * std::ssize(kVolumeStates) + static_cast<int64_t>(stage);
  return {"status_history_cdc", order.id, id,
          fmt::format(R"("order_id":{},"volume_id":{},"state":"{}","location":"{}","event_at":{})", order.id, volume_id,
                      kVolumeStates[stage], kCities[static_cast<size_t>(id) % kCities.size()],
                      EventWriter::Timestamp(order.stage_time_us[stage]))};
}

std::vector<Row> Shop::AllRows(const Order& order) {
  std::vector<Row> rows = {OrderRow(order)};
  for (int64_t volume = 0; volume < VolumeCount(order.id); ++volume) {
    const int64_t id = VolumeId(order.id, volume);
    rows.push_back(VolumeRow(order, volume));
    rows.push_back(
        {"invoices_cdc", order.id, id,
         fmt::format(R"("order_id":{},"volume_id":{},"number":"NF-{}","total":{},"issued_on":{})", order.id, id, id,
                     EventWriter::Decimal(Scatter(id, 1500, 90000)), order.stage_time_us.front() / (24 * kHourUs))});
    for (size_t stage = 0; stage <= order.stage(); ++stage) rows.push_back(HistoryRow(order, volume, stage));
  }
  return rows;
}

}  // namespace viewkeeper
