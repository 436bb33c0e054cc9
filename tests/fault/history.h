#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/harness/replica.h"

namespace viewkeeper::fault {

using Views = std::map<std::string, Lines>;  // By name, each sorted. An empty one may be left out.

inline constexpr std::string_view kAddedView = "added";

struct Delivery {
  Event event;
  int32_t partition = 0;
  int64_t offset = 0;
};

// One commit.
struct Step {
  std::vector<Delivery> deliveries;
  bool settles = false;
  bool scrubs = false;
  std::map<int32_t, int64_t> offsets;  // After it, by partition. No two steps have the same.
  Views views;
};

// What the simulation's source and connector send for one seed, cut into commits. A step's views are recomputed by the
// simulation's plain loops from the rows of an undisturbed engine in memory. Those must end as the source's rows.
struct History {
  History(uint64_t seed, size_t step_count);

  const Schema& schema;
  // It stores the tables otherwise, has other SQL for the same rows, and adds the view kAddedView, a copy of
  // all_orders.
  const Schema& edited_schema;
  std::vector<Step> steps;  // The first is a new store's, and delivers nothing.
  Views source;             // What follows from the source's own rows at the end.
};

// Whether the engine says that the events leave some rows open.
inline bool IsInDoubt(const StoreStatus& status) { return status.incomplete || status.changes_waiting > 0; }

Views DumpViews(Replica& replica);
// Throws a Failure that names a differing row.
void RequireRows(std::string_view what, Lines actual, const Lines& expected);

}  // namespace viewkeeper::fault
