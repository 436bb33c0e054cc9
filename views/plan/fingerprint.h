#pragma once

#include <set>
#include <string>

#include "views/plan/plan.h"

// Texts by which plans are compared. None holds an alias, a space's number or a position in the plan.
namespace viewkeeper {

// Equal for two plans only if, from equal inputs, they store the same bytes for the view.
std::string Fingerprint(const Plan& plan, uint32_t view);
std::string Fingerprint(const RelationPlan& relation);
std::string Fingerprint(const Plan& plan, const IndexPlan& index);
std::string Fingerprint(const Plan& plan, const SummaryPlan& summary);

// Equal only if the view holds the same rows, whatever else the schemas declare. Takes a plan from PlanAlone().
std::string Meaning(const Plan& alone);

// The conditions that a row of the table must all meet to be retained.
std::set<std::string> RetentionRules(const Plan& plan, RelationId table);

}  // namespace viewkeeper
