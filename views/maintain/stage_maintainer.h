#pragma once

#include <deque>
#include <functional>
#include <string>

#include "views/exec/stage_runner.h"
#include "views/maintain/key_set.h"
#include "views/maintain/timers.h"
#include "views/maintain/view_publisher.h"

namespace viewkeeper {

// What the stages of one store share.
struct Workshop {
  Database& database;
  Timers& timers;
  size_t pending_bytes_max = 0;
  size_t pending_bytes = 0;  // Of all keys that wait.
  int64_t now = 0;           // The view clock, a timestamptz.
  uint64_t keys_recomputed = 0;

  bool IsNearlyCrowded() const { return pending_bytes > pending_bytes_max / 4 * 3; }
  bool IsCrowded() const { return pending_bytes > pending_bytes_max; }
};

// Collects the keys of one stage that changes touch, and recomputes each once.
class StageMaintainer {
 public:
  StageMaintainer(Workshop& workshop, const StagePlan& stage, uint32_t timer_owner, ViewPublisher& publisher);

  void TouchEverything() { everything_ = true; }
  void TouchKey(std::string_view key, std::string_view values) {
    keys_.Add(key, [&] { return values; });
  }

  // `make_room` is called when too many keys wait, and must work off those of later stages.
  void Run(absl::FunctionRef<void()> make_room);

 private:
  class Trigger : public RowListener {
   public:
    Trigger(StageMaintainer& owner, const TriggerPlan& plan);
    void OnChange(const RowImage* before, const RowImage* after) override;
    void Expect(std::string_view group) const override;
    // For a row that has not changed itself, but was joined to one that has.
    void OnReached(const RowRef& row);

    const TriggerPlan& plan;
    KeySet hops;

   private:
    void Touch(const RowImage& row, std::optional<bool> adding);
    std::optional<Error> ErrorIn(const std::vector<ExprPtr>& values);
    void Follow();

    StageMaintainer& owner_;
    RowEvaluator evaluate_;
    bool computes_keys_;
    bool touches_group_ = false;  // The key that a table's row touches is that of its group.
    std::vector<Value> row_;
    std::vector<Value> start_;
    std::string key_;
    std::string payload_;
  };

  void TouchFailedKeys(absl::FunctionRef<void()> make_room);
  void Reach(Trigger& trigger, Path path, std::string_view key, absl::FunctionRef<void()> make_room);
  void Drain(Trigger& trigger, absl::FunctionRef<void()> make_room);
  void Recompute(absl::FunctionRef<void()> make_room);
  void RecomputeKey(const KeySet::Item& item);

  Workshop& workshop_;
  const StagePlan& stage_;
  uint32_t timer_owner_;
  ViewPublisher& publisher_;
  bool feeds_publisher_;
  StageRunner runner_;
  std::deque<Trigger> triggers_;
  std::vector<GroupSpace*> spaces_by_key_;  // Those in which a key names a group that recomputing it reads.
  KeySet keys_;
  bool everything_ = false;
  RowList rows_;
  std::vector<Value> key_values_;
  std::string group_key_;
};

}  // namespace viewkeeper
