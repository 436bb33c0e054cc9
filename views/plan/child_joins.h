#pragma once

#include <optional>
#include <vector>

#include "views/plan/join_order.h"

// Rewrites that keep a change to one child from recomputing all of its parent's children.

namespace viewkeeper {

// The left join as a query for the rows with a match, which can start from the joined side, and one for the rest.
struct SplitJoin {
  std::optional<Query> matched;  // Absent if the WHERE keeps only rows without a match.
  Query unmatched;
};

SplitJoin SplitLeftJoin(const Plan& plan, const Query& query, size_t position);

// Turns `parent JOIN child GROUP BY parent` into a join of the parent to its children's aggregates, if those can then
// be kept by deltas. Requires: the grouping's keys fix a row of the source from which `order` starts.
std::optional<Query> GroupBeforeJoining(const Query& query, const JoinOrder& order, Slot& next_slot);

}  // namespace viewkeeper
