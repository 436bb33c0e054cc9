#pragma once

#include <vector>

#include "views/plan/links.h"

namespace viewkeeper {

struct Join {
  size_t source = 0;            // Position in Query::sources.
  Reach reach = Reach::kAll;    // Set only for a plan.
  std::vector<ExprPtr> match;   // Its ON, or for an inner join the conditions that it is the last to be needed by.
  std::vector<ExprPtr> filter;  // Those conditions, for a left join.
};

struct JoinOrder {
  std::vector<ExprPtr> gate;  // Conditions that read no source.
  std::vector<Join> joins;
};

// What it costs to take a source next, given the conditions that could then be tested on it.
using JoinCost = absl::FunctionRef<int(const Source& source, const std::vector<ExprPtr>& conditions)>;

// Takes next, each time, the first of the cheapest sources.
JoinOrder OrderJoins(const Query& query, JoinCost cost);

// Takes next, each time, the source of which the fewest rows are found from those before it.
JoinOrder OrderJoins(const Plan& plan, const Query& query);

// How many of the joins may find more than one stored row. A subquery that is run in place answers for itself.
size_t CountWideJoins(const Query& query, const JoinOrder& order);

}  // namespace viewkeeper
