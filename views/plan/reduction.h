#pragma once

#include <optional>
#include <vector>

#include "views/plan/join_order.h"

namespace viewkeeper {

// Whether the query's step needs far less than all rows of a part: aggregates that can be kept by deltas, or the first
// few rows in an order.
bool IsReduction(const Query& query);

// Has variances of exact numbers computed from counts and sums, where that makes the query a reduction.
void TurnSpreadsIntoSums(Query& query, const Conventions& conventions, Slot& next_slot);

// Whether the query has one stored source, and every input of its step and every condition that is no link is decided
// by one row of that source. Only aggregates without keys may read a left-joined one.
bool ReadsOneRelation(const Query& query);

// Adds to the plan a summary or an ordered index that answers the reduction, unless it reads few rows anyway.
// Requires: IsReduction() and ReadsOneRelation(). `found_by` gets the expressions that place a row in it.
std::optional<Shortcut> PlanShortcut(Plan& plan, const Query& query, const Join& join, std::vector<ExprPtr>& found_by);

// Whether links fix the value of each of the step's keys.
bool HasOnePartition(const Query& query);

// Cuts a query before its step. The returned query is its FROM and WHERE, with no correlation left, and `query`
// keeps the step and the links to enclosing queries, over one source whose `relation` the caller sets. Changes nothing
// and returns nothing if something other than an equality ties the rows to an enclosing query.
std::optional<Query> SplitAtStep(Query& query, Slot& next_slot);

}  // namespace viewkeeper
