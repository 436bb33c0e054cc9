#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/engine/schema.h"

namespace viewkeeper {

// A box in the picture of a view's plan. Rows flow from its inputs into it. What is read twice appears twice.
struct PlanNode {
  std::string_view kind;  // "table", "stage" and "view" are stored; an "operation" is not.
  std::string name;
  std::string detail;
  std::string steps;  // For what this view computes and stores: the plan as `check` prints it.
  std::vector<PlanNode> inputs;
};

// A view that is only served until its rebuild is done may have no plan, and is then a lone box.
PlanNode PlanGraph(const Schema& schema, const std::string& name);

}  // namespace viewkeeper
