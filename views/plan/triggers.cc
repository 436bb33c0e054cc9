#include "views/plan/triggers.h"

#include <algorithm>

namespace viewkeeper {

void TriggerPlanner::AddScan(const Source& source, const std::vector<ExprPtr>& match,
                             const std::vector<ExprPtr>& found_by, const SlotSet& read) {
  const SlotSet own = SlotsOf(source);
  Scan scan{source, TraceAll(LinksOf(match, own))};

  TriggerPlan trigger{.relation = source.relation};
  for (uint32_t i = 0; i < source.columns.size(); ++i) {
    if (read.contains(source.columns[i]->slot)) trigger.columns_read.push_back(i);
  }
  for (const ExprPtr& test : match) {
    if (IsLocal(test, own)) trigger.filter.push_back(OverRow(source, test));
  }
  for (const ExprPtr& value : found_by) trigger.found_by.push_back(OverRow(source, value));
  for (const Traced& traced : scan.links) {
    if (!Find(found_by, traced.link.own)) trigger.joined_by.push_back(OverRow(source, traced.link.own));
  }
  Aim(scan, trigger);
  if (std::ranges::any_of(scan.links, [](const Traced& traced) { return traced.link.null_matches; })) {
    stage_.anchor = static_cast<uint32_t>(scans_.size());
  }
  stage_.triggers.push_back(std::move(trigger));
  scans_.push_back(std::move(scan));
}

void TriggerPlanner::Define(Slot slot, const ExprPtr& value) {
  if (HasSubquery(value)) {
    definitions_.erase(slot);
  } else {
    definitions_[slot] = Substitute(value, definitions_);
  }
}

TriggerPlanner::Traced TriggerPlanner::Trace(Link link) const {
  if (const std::optional<size_t> part = Find(stage_.key, link.other)) return {std::move(link), part};
  const ExprPtr written = link.other;
  if (HasSubquery(written)) return {std::move(link)};
  link.other = Substitute(written, definitions_);
  Traced traced{std::move(link)};
  const ExprPtr& other = traced.link.other;
  const SlotSet slots = FreeSlots(other);
  // From the back, because a subquery that was planned twice sets the same slots twice.
  for (size_t i = scans_.size(); i-- > 0 && !slots.empty();) {
    const Scan& scan = scans_[i];
    if (!IsLocal(other, SlotsOf(scan.source))) continue;
    // COALESCE(a.x, 0) has a value even where a left join found no row of `a` to lead back through.
    const bool always_has_row = other == written && !scan.source.left_join;
    const bool null_without_row = IsNullWith(other, slots) && std::ranges::all_of(FreeSlots(written), [&](Slot slot) {
                                    return IsNullWith(written, {slot});
                                  });
    if (!always_has_row && !null_without_row) break;
    traced.scan = i;
    for (const Traced& earlier : scan.links) {
      if (earlier.key_part && SameExpr(*earlier.link.own, *other)) traced.key_part = earlier.key_part;
    }
    break;
  }
  return traced;
}

std::vector<TriggerPlanner::Traced> TriggerPlanner::TraceAll(const std::vector<Link>& links) const {
  std::vector<Traced> traced;
  for (Link& link : WithoutConstants(links)) traced.push_back(Trace(std::move(link)));
  return traced;
}

std::optional<std::vector<Link>> TriggerPlanner::LinksToKey(const std::vector<Traced>& links) const {
  std::vector<Link> cover;
  for (size_t part = 0; part < stage_.key.size(); ++part) {
    const auto found = std::ranges::find(links, std::optional(part), &Traced::key_part);
    if (found == links.end()) return std::nullopt;
    cover.push_back(found->link);
  }
  return cover;
}

std::optional<TriggerPlanner::Hop> TriggerPlanner::BestHop(const std::vector<Traced>& links) const {
  std::map<size_t, std::vector<Link>> backwards;
  for (const Traced& traced : links) {
    if (traced.scan) backwards[*traced.scan].push_back({.own = traced.link.other, .other = traced.link.own});
  }
  std::optional<Hop> best;
  for (const auto& [scan, way] : backwards) {
    const Reach reach = std::max(ReachOf(plan_, scans_[scan].source, way), scans_[scan].reach_back);
    if (!best || reach < best->reach_back) best = Hop{scan, way, reach};
  }
  return best;
}

Reach TriggerPlanner::ReachBack(const std::vector<Link>& links) const {
  const std::vector<Traced> traced = TraceAll(links);
  if (LinksToKey(traced)) return Reach::kOne;
  const std::optional<Hop> hop = BestHop(traced);
  return hop ? hop->reach_back : Reach::kAll;
}

void TriggerPlanner::Aim(Scan& scan, TriggerPlan& trigger) {
  if (const std::optional<std::vector<Link>> cover = LinksToKey(scan.links)) {
    for (const Link& link : *cover) trigger.start.push_back({OverRow(scan.source, link.own), link.null_matches});
  } else if (const std::optional<Hop> hop = BestHop(scan.links)) {
    const AccessPath access = ChooseAccess(plan_, scans_[hop->scan].source, hop->links);
    trigger.target = TriggerPlan::Target::kHop;
    trigger.next = static_cast<uint32_t>(hop->scan);
    trigger.path = access.path;
    for (const Link& link : access.links) trigger.start.push_back({OverRow(scan.source, link.other)});
    scan.reach_back = hop->reach_back;
  } else {
    trigger.target = TriggerPlan::Target::kEverything;
    scan.reach_back = Reach::kAll;
  }
}

}  // namespace viewkeeper
