#pragma once

#include <string>
#include <vector>

#include "views/plan/plan.h"

namespace viewkeeper {

// The most that one change to a source row makes a view read or recompute.
struct FanOut {
  enum class Extent : uint8_t { kOneKey, kSiblings, kSharedValue, kWholeTable, kWholeView };

  struct Warning {
    std::string text;
    std::string hint;
  };

  Extent worst = Extent::kOneKey;
  std::vector<Warning> warnings;  // Work that grows with the data, other than listing a parent's children.
};

FanOut FindFanOut(const Plan& plan, uint32_t view);

}  // namespace viewkeeper
