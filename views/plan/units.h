#pragma once

#include <map>
#include <string>
#include <vector>

#include "views/plan/plan.h"

namespace viewkeeper {

// Stores keep the keys from 0xff00 on for themselves.
inline constexpr SpaceId kSpacesMax = 0xff00;

// What a change of the schema either keeps or builds anew as a whole: a view with its stages, or the tables that share
// a space. Each includes the indexes and summaries over its rows, whichever view wants them.
struct Unit {
  std::string fingerprint;                // Equal only if equal inputs give equal stored bytes. It names the unit, too.
  std::map<std::string, SpaceId> spaces;  // By an exact description of what each holds.
  std::vector<uint32_t> stage_ids;

  // Whether it has all that `wanted` stores.
  bool Covers(const Unit& wanted) const;
};

struct Units {
  std::vector<Unit> all;              // The views come first, in their order.
  std::vector<uint32_t> of_relation;  // Positions in `all`.
};

Units UnitsOf(const Plan& plan);

// Gives the plan the numbers of `units` and `table_ids`. Requires: each unit covers the plan's at its position.
void Renumber(Plan& plan, const std::vector<Unit>& units, const std::vector<uint32_t>& table_ids);

}  // namespace viewkeeper
