#pragma once

#include "views/catalog/query.h"

namespace viewkeeper {

// Rewrites a query, at every depth, into an equal one that is as flat as it can be and computes nothing unread.
// Throws if inlining would make its expressions too large.
Query Normalize(Query query);

// The same, for a query whose rows are read in no particular order.
Query NormalizeUnordered(Query query);

}  // namespace viewkeeper
