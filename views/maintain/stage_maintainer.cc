#include "views/maintain/stage_maintainer.h"

#include <algorithm>
#include <utility>

#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

bool AnyIsComputed(const std::vector<ExprPtr>& values) {
  return std::ranges::any_of(values, [](const ExprPtr& value) { return value->kind != Expr::Kind::kColumn; });
}

// Whether the stage key that a changed row touches is the key of that row's group.
bool TouchesItsGroup(const TriggerPlan& trigger, const RelationPlan& relation) {
  const auto is_column = [&](const KeyPart& part, uint32_t column) {
    return part.value->kind == Expr::Kind::kColumn && part.value->slot == column &&
           part.value->type == relation.columns[column].type;
  };
  return trigger.target == TriggerPlan::Target::kStageKey && relation.group &&
         std::ranges::equal(trigger.start, *relation.group, is_column);
}

}  // namespace

StageMaintainer::Trigger::Trigger(StageMaintainer& owner, const TriggerPlan& plan)
    : plan(plan),
      hops(owner.workshop_.pending_bytes),
      owner_(owner),
      evaluate_(owner.workshop_.database.plan().catalog.conventions),
      computes_keys_(AnyIsComputed(plan.found_by) || AnyIsComputed(plan.joined_by)) {
  Relation& relation = owner.workshop_.database.relation(plan.relation);
  touches_group_ = relation.plan().is_table && TouchesItsGroup(plan, relation.plan());
  relation.Subscribe(Relation::Audience::kVisibleRows, *this, plan.columns_read);
}

void StageMaintainer::Trigger::OnChange(const RowImage* before, const RowImage* after) {
  if (before != nullptr) Touch(*before, false);
  if (after != nullptr) Touch(*after, true);
}

void StageMaintainer::Trigger::Expect(std::string_view group) const {
  if (touches_group_) owner_.keys_.Prefetch(group);
}

void StageMaintainer::Trigger::OnReached(const RowRef& row) { Touch(Decode(row, row_), std::nullopt); }

std::optional<Error> StageMaintainer::Trigger::ErrorIn(const std::vector<ExprPtr>& values) {
  return SqlErrorOf([&] {
    for (const ExprPtr& value : values) evaluate_(value);
  });
}

// `adding` is absent for a row that neither came nor went.
void StageMaintainer::Trigger::Touch(const RowImage& row, std::optional<bool> adding) {
  if (row.failed) {
    if (adding) owner_.publisher_.CountUnplaced(row.values.back(), *adding);
    return;
  }
  const bool cannot_fail = !computes_keys_ && !row.has_error;
  if (cannot_fail && touches_group_ && owner_.keys_.Contains(row.group)) return;
  evaluate_.Use(row.values);
  if (evaluate_.RulesOut(plan.filter)) return;
  if (cannot_fail) return Follow();
  std::optional<Error> error = ErrorIn(plan.found_by);
  if (!error) {
    error = ErrorIn(plan.joined_by);
    if (!error) return Follow();
    // Look-ups do find this row, so keys that cannot be named from it meet its error.
    owner_.everything_ |= adding.has_value() || &owner_.triggers_[owner_.stage_.anchor] != this;
  }
  if (adding) owner_.publisher_.CountUnplaced(Value::Failed(*error, evaluate_.context().arena), *adding);
}

void StageMaintainer::Trigger::Follow() {
  if (plan.target == TriggerPlan::Target::kEverything) return owner_.TouchEverything();
  key_.clear();
  start_.clear();
  for (const KeyPart& part : plan.start) {
    const Value value = start_.emplace_back(evaluate_(part.value));
    if (value.is_null() && !part.null_matches) return;
    AppendKey(part.value->type, value, key_);
  }
  if (plan.target == TriggerPlan::Target::kHop) return hops.Add(key_);
  owner_.keys_.Add(key_, [&]() -> std::string_view {
    payload_.clear();
    AppendRow(start_, payload_);
    return payload_;
  });
}

StageMaintainer::StageMaintainer(Workshop& workshop, const StagePlan& stage, uint32_t timer_owner,
                                 ViewPublisher& publisher)
    : workshop_(workshop),
      stage_(stage),
      timer_owner_(timer_owner),
      publisher_(publisher),
      feeds_publisher_(publisher.shares_groups() &&
                       stage.output == workshop.database.plan().views[stage.view].relation),
      runner_(workshop.database, stage),
      keys_(workshop.pending_bytes) {
  if (stage.group_prefix.empty()) spaces_by_key_.push_back(&workshop.database.relation(stage.output).space());
  for (const TriggerPlan& trigger : stage.triggers) {
    triggers_.emplace_back(*this, trigger);
    const Relation& input = workshop.database.relation(trigger.relation);
    if (TouchesItsGroup(trigger, input.plan()) && std::ranges::count(spaces_by_key_, &input.space()) == 0)
      spaces_by_key_.push_back(&input.space());
  }
}

void StageMaintainer::Run(absl::FunctionRef<void()> make_room) {
  for (auto trigger = triggers_.rbegin(); trigger != triggers_.rend(); ++trigger) {
    if (!trigger->hops.empty()) Drain(*trigger, make_room);
  }
  if (std::exchange(everything_, false)) {
    if (publisher_.has_errors()) TouchFailedKeys(make_room);
    stage_.key.empty() ? keys_.Add({}) : Reach(triggers_[stage_.anchor], {}, {}, make_room);
  }
  Recompute(make_room);
}

// A key may fail before its anchor's rows are read, and so when none is left to name it.
void StageMaintainer::TouchFailedKeys(absl::FunctionRef<void()> make_room) {
  std::vector<Value> values;
  const auto touch = [&](const RowRef& row) {
    if (!row.failed || !row.group.starts_with(stage_.group_prefix)) return;
    DecodeRow(row.bytes, values);
    if (values.size() != stage_.block.outputs.size() + stage_.key.size() + 1)
      Throw(sqlstate::kCorruption, "a stored error has lost its key");
    std::string key_values;
    AppendRow(RowView(values).subspan(stage_.block.outputs.size(), stage_.key.size()), key_values);
    TouchKey(row.group.substr(stage_.group_prefix.size()), key_values);
  };
  workshop_.database.ScanInPages(stage_.output, {}, {}, false, touch, [&] {
    if (keys_.bytes() > workshop_.pending_bytes_max / 2) Recompute(make_room);
  });
}

// Hands the rows that `key` finds to `trigger`. A million of them are worked off as they come.
void StageMaintainer::Reach(Trigger& trigger, Path path, std::string_view key, absl::FunctionRef<void()> make_room) {
  const auto between = [&] {
    if (std::max(trigger.hops.bytes(), keys_.bytes()) > workshop_.pending_bytes_max / 2) Drain(trigger, make_room);
  };
  workshop_.database.ScanInPages(
      trigger.plan.relation, path, key, false, [&](const RowRef& row) { trigger.OnReached(row); }, between);
}

void StageMaintainer::Drain(Trigger& trigger, absl::FunctionRef<void()> make_room) {
  if (trigger.plan.target != TriggerPlan::Target::kHop) return Recompute(make_room);
  trigger.hops.Drain(
      [&](const KeySet::Item& hop) { Reach(triggers_[trigger.plan.next], trigger.plan.path, hop.key(), make_room); });
}

void StageMaintainer::Recompute(absl::FunctionRef<void()> make_room) {
  GroupCache& cache = workshop_.database.cache();
  const auto expect = [&](const KeySet::Item* item) {
    for (GroupSpace* space : spaces_by_key_) space->Expect(item->key());
  };
  const auto work = [&](const KeySet::Item* item) {
    RecomputeKey(*item);
    cache.Relieve();
    if (workshop_.IsCrowded()) make_room();
  };
  keys_.DrainTogether([&](std::span<const KeySet::Item* const> items) { cache.WorkThrough(items, expect, work); });
}

void StageMaintainer::RecomputeKey(const KeySet::Item& item) {
  DecodeRow(item.payload(), key_values_);
  workshop_.timers.Set(runner_.Run(key_values_, workshop_.now, rows_), timer_owner_, item.key(), item.payload());
  ++workshop_.keys_recomputed;
  const std::string_view group_key =
      stage_.group_prefix.empty() ? item.key() : group_key_.assign(stage_.group_prefix).append(item.key());
  StageRows& output = workshop_.database.stage_rows(stage_.output);
  if (output.Replace(group_key, rows_) && feeds_publisher_) publisher_.OnReplace(group_key, output.old_rows(), rows_);
}

}  // namespace viewkeeper
