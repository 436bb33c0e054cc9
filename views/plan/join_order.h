#pragma once

#include <vector>

#include "views/plan/links.h"

namespace viewkeeper {

struct Join {
  size_t source = 0;  // Position in Query::sources.
  Reach reach = Reach::kAll;
  std::vector<ExprPtr> match;   // Its ON, or for an inner join the conditions that it is the last to be needed by.
  std::vector<ExprPtr> filter;  // Those conditions, for a left join.
};

struct JoinOrder {
  std::vector<ExprPtr> gate;  // Conditions that read no source.
  std::vector<Join> joins;
};

// Takes next, each time, the source of which the fewest rows are found from those before it.
JoinOrder OrderJoins(const Plan& plan, const Query& query);

}  // namespace viewkeeper
