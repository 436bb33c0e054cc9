#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <string>

#include "views/engine/view_scan.h"
#include "views/exec/block_runner.h"
#include "views/select/select_runner.h"

namespace viewkeeper {

// While it lives, values are computed in `scratch`, which it empties at its end. So a scan needs memory for one row.
class RowScope {
 public:
  RowScope(Machine& machine, Arena& scratch) : machine_(machine), outer_(machine.context.arena) { Use(scratch); }
  RowScope(const RowScope&) = delete;
  RowScope& operator=(const RowScope&) = delete;
  ~RowScope() {
    if (Arena& scratch = machine_.context.arena; scratch.bytes_reserved() > 0) scratch.Reset();
    Use(outer_);
  }

 private:
  void Use(Arena& arena) {
    const EvalContext old = machine_.context;
    std::construct_at(&machine_.context, ClockedContext{{arena, old.conventions, old.frame, old.subqueries, old.now}});
  }

  Machine& machine_;
  Arena& outer_;
};

// Gives one step its rows, for one run of a statement.
class ScanRunner {
 public:
  // `subplan` is for a scan of that kind.
  ScanRunner(Machine& machine, SelectEnvironment& environment, const ScanPlan& plan, const Step& step,
             BlockRunner* subplan);

  bool Run(Sink sink);
  size_t scratch_bytes() const { return scratch_.bytes_reserved(); }

 private:
  // Called with a row in the frame, or with what is known of a view's key that has this error.
  using Visitor = absl::FunctionRef<bool(const Error* error)>;

  bool Read(Visitor visit);
  bool ReadView(Visitor visit);
  bool Walk(size_t pinned, Visitor visit);
  std::vector<Value> ChoicesFor(const ColumnTest& pin);
  bool Give(RowView row, const Error* error, Visitor visit);
  bool IsRuledOut();
  void KeepRows();
  bool ReadKeptRows(Sink sink);

  Machine& machine_;
  SelectEnvironment& environment_;
  const ScanPlan& plan_;
  const Step& step_;
  BlockRunner* subplan_;
  std::optional<ViewScan> view_;
  RowRequest request_;
  std::vector<std::vector<Value>> choices_;  // For each pin that has several.
  Arena scratch_;
  uint64_t runs_ = 0;
  // By the values of the lookup's columns. Each row is a byte, then the values of the step's slots.
  std::optional<absl::flat_hash_map<std::string, std::string>> kept_;
  Holding holding_;
};

}  // namespace viewkeeper
