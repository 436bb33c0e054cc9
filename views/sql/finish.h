#pragma once

#include "views/catalog/query.h"

namespace viewkeeper::sql {

struct FinishedQuery {
  QueryPtr query;
  Slot slot_count = 0;
};

// Turns the binder's draft into a tree that keeps the promises of query.h.
//
// In a draft, one query or expression may appear in many places, and a slot is a name with lexical scope: a query that
// sets it hides the same slot of those around it. That lets the binder repeat and nest things without renaming. Here
// whatever nothing reads is dropped, and each place that sets a slot gets a number of its own. Throws at a limit.
// The first `parameters` slots are set from outside, and keep their numbers.
FinishedQuery Finish(const Query& draft, Slot parameters = 0);

}  // namespace viewkeeper::sql
