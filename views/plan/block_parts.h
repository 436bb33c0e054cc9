#pragma once

#include <vector>

#include "views/plan/links.h"

// The parts of planning a block that are the same for maintenance and for a client's SELECT.

namespace viewkeeper {

// Copies the link into each subquery that can take it. Says whether all could.
bool PushDown(const Link& link, Source& source);

// A step that fills the slots among `read`, with no path and no conditions yet.
Step StepFor(const Source& source, const SlotSet& read);

// Takes from `match` the conditions that read nothing of `own`.
std::vector<ExprPtr> TakeGate(std::vector<ExprPtr>& match, const SlotSet& own);

// For Block::carried.
std::vector<Slot> CarriedSlots(const Query& query);

}  // namespace viewkeeper
