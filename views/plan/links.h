#pragma once

#include <optional>
#include <vector>

#include "views/plan/plan.h"
#include "views/plan/rewrite.h"

namespace viewkeeper {

// An equality by which a source's rows can be looked up.
struct Link {
  ExprPtr conjunct;
  ExprPtr own;    // Reads only the source.
  ExprPtr other;  // Reads nothing of the source.
  bool null_matches = false;
  bool is_constant = false;  // `other` is the same for all rows.
};

// `value IS NOT DISTINCT FROM key`, in a form that counts as a link.
ExprPtr MakeKeyMatch(ExprPtr value, ExprPtr key);

std::optional<Link> AsLink(const ExprPtr& conjunct, const SlotSet& own);
std::vector<Link> LinksOf(const std::vector<ExprPtr>& conjuncts, const SlotSet& own);
std::vector<Link> WithoutConstants(std::vector<Link> links);

// How many rows a lookup may find, fewest first.
enum class Reach : uint8_t {
  kOne,
  kSiblings,  // One stored group, such as an order's parcels.
  kMany,      // Through an index, such as a carrier's orders.
  kAll,
};

// These take a source that is a stored relation.
Reach ReachOf(const Plan& plan, const Source& source, const std::vector<Link>& links);
// The source's columns at these positions, if there are any.
std::optional<std::vector<ExprPtr>> ColumnsAt(const Source& source, const std::optional<std::vector<uint32_t>>& at);
// Rewrites an expression that reads only the source into one over a row of its relation.
ExprPtr OverRow(const Source& source, const ExprPtr& expr);

struct AccessPath {
  Path path;
  std::vector<Link> links;  // Those that it uses, in the order of the path's key.
};

// The best path for the links. Adds an index to the plan if none serves.
AccessPath ChooseAccess(Plan& plan, const Source& source, const std::vector<Link>& links);

// Returns the number of an equal index if the plan has one.
uint32_t AddIndex(Plan& plan, IndexPlan index);

}  // namespace viewkeeper
