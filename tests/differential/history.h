#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/differential/tables.h"

namespace viewkeeper::differential {

using Row = std::vector<std::optional<std::string>>;

struct TableChange {
  enum class Op : uint8_t { kInsert, kUpdate, kDelete, kTruncate };

  Op op;
  size_t table;
  Row row;
};

// Changes, and the state that they leave.
struct Round {
  std::vector<TableChange> events;
  int64_t clock_us = 0;  // From 1970. On a whole minute, where even values that merely tick are exact.
  std::vector<std::vector<Row>> rows;
  bool poisoned = false;  // Some row holds kPoison.
};

inline constexpr int64_t kFirstClockUs = int64_t{1'772'834'400} * 1'000'000;  // 2026-03-06 22:00 UTC.

// The first round has no rows, and the last no poison.
std::vector<Round> RandomHistory(Dice& dice, const Tables& tables);

// Replaces the tables' rows by the round's.
std::string LoadSql(const Tables& tables, const Round& round);

}  // namespace viewkeeper::differential
