#pragma once

#include "tests/differential/trial.h"

namespace viewkeeper::differential {

// Counts the ways in which the plan reads rows and follows changes. Every form gets a counter, even if it stays 0.
void CountPlanForms(const Plan& plan, const Tables& tables, const std::vector<Round>& history, Counters& counters);

}  // namespace viewkeeper::differential
