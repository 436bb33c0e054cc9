#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>

namespace viewkeeper::simulation {

// Each table but the first refers to the one before it, and all have the same shape.
enum TableId : uint8_t { kCustomers, kOrders, kItems, kScans, kTableCount };

inline constexpr std::array<std::string_view, kTableCount> kTableNames = {"customers", "orders", "items", "scans"};
inline constexpr std::array<std::string_view, kTableCount> kParentColumns = {"region_id", "customer_id", "order_id",
                                                                             "item_id"};

struct Row {
  int64_t id = 0;
  std::optional<int64_t> parent;
  std::optional<std::string> tag;
  std::optional<__int128> cents;
  std::optional<std::string> note;
};

using Rows = std::map<int64_t, Row>;
using Tables = std::array<Rows, kTableCount>;

// How often each case has come up.
using Counters = std::map<std::string, int64_t>;

// What all parts of one run share: its chance, its clock and its counters.
class World {
 public:
  World(uint64_t seed, Counters& counters) : random_(seed), counters_(counters) {}

  // The standard's distributions differ between libraries, and a seed must not.
  int64_t Below(uint64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool OneIn(uint64_t times) { return Below(times) == 0; }
  int64_t Now() { return now_us_ += 1 + Below(1000); }
  void Count(const std::string& name, bool happened = true) { counters_[name] += happened ? 1 : 0; }

 private:
  std::mt19937_64 random_;
  int64_t now_us_ = 1'800'000'000'000'000;
  Counters& counters_;
};

}  // namespace viewkeeper::simulation
