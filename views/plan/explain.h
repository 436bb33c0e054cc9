#pragma once

#include <string>

#include "views/plan/plan.h"

namespace viewkeeper {

// For people: each view's key, indexes, stages and worst fan-out, then each table's layout.
std::string Explain(const Plan& plan);

// Text that is equal for two plans exactly if they store the same bytes for the view. Aliases do not count.
std::string Fingerprint(const Plan& plan, uint32_t view);

// The same for the stored tables, their indexes and their retention.
std::string FingerprintTables(const Plan& plan);

}  // namespace viewkeeper
