#pragma once

#include <map>
#include <optional>
#include <vector>

#include "views/plan/links.h"

namespace viewkeeper {

// Reads a stage's join paths backwards, to find for each scan the way from a changed row to the stage's keys.
//
// The way is followed in the new state only, from both the old and the new values of the row. That is enough: if a row
// further along has changed too, its own trigger starts from its old values, and the rest of that way is as it was.
class TriggerPlanner {
 public:
  TriggerPlanner(Plan& plan, StagePlan& stage) : plan_(plan), stage_(stage) {}

  // Requires: the scans and definitions that `match` reads have been added. `found_by` is what rows are looked up by.
  void AddScan(const Source& source, const std::vector<ExprPtr>& match, const std::vector<ExprPtr>& found_by,
               const SlotSet& read);

  // Notes that a slot merely passes on an expression's value, or NULL.
  void Define(Slot slot, const ExprPtr& value);

  // How many of the stage's keys a change could affect in a scan that had these links.
  Reach ReachBack(const std::vector<Link>& links) const;

 private:
  // A link whose other side has been traced to where its value comes from.
  struct Traced {
    Link link;
    std::optional<size_t> key_part;  // The part of the stage key that it always equals.
    std::optional<size_t> scan;      // The one scan whose row gives `link.other`.
  };

  struct Scan {
    Source source;
    std::vector<Traced> links;
    Reach reach_back = Reach::kOne;
  };

  // From a scan to an earlier one.
  struct Hop {
    size_t scan = 0;
    std::vector<Link> links;
    Reach reach_back = Reach::kOne;
  };

  Traced Trace(Link link) const;
  std::vector<Traced> TraceAll(const std::vector<Link>& links) const;
  // A link for each part of the stage's key, if there are such.
  std::optional<std::vector<Link>> LinksToKey(const std::vector<Traced>& links) const;
  std::optional<Hop> BestHop(const std::vector<Traced>& links) const;
  void Aim(Scan& scan, TriggerPlan& trigger);

  Plan& plan_;
  StagePlan& stage_;
  std::vector<Scan> scans_;  // One for each trigger.
  Substitution definitions_;
};

}  // namespace viewkeeper
