#pragma once

#include <cstdint>
#include <deque>
#include <random>
#include <vector>

#include "service/demo/event_writer.h"

namespace viewkeeper {

// A made-up shipping business. Orders come in, their parcels travel, and old orders are purged, so it never grows.
class Shop {
 public:
  explicit Shop(EventWriter& writer);

  // Its orders, numbered from 1, are never purged.
  void WriteSnapshot();
  // One transaction.
  void Step();
  void WriteHeartbeat();

 private:
  // All of an order's rows follow from these.
  struct Order {
    int64_t id = 0;
    std::vector<int64_t> stage_time_us;  // When its parcels reached each stage of their journey so far.

    size_t stage() const { return stage_time_us.size() - 1; }
  };

  static EventWriter::Row OrderRow(const Order& order);
  static EventWriter::Row VolumeRow(const Order& order, int64_t volume);
  static EventWriter::Row HistoryRow(const Order& order, int64_t volume, size_t stage);
  static std::vector<EventWriter::Row> AllRows(const Order& order);

  void Advance(Order& order);
  void PlaceOrder();

  EventWriter& writer_;
  std::deque<Order> orders_;
  std::minstd_rand random_;
};

}  // namespace viewkeeper
