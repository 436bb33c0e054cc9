#include "views/select/select_runner.h"

#include <memory>

#include "views/base/arena_limit.h"
#include "views/base/attempt.h"
#include "views/base/interruption.h"
#include "views/exec/block_runner.h"
#include "views/select/scan_runner.h"

namespace viewkeeper {
namespace {

constexpr uint32_t kTicksBetweenChecks = 64;

class SelectRunner final : public SubqueryRunner, private Host {
 public:
  SelectRunner(const SelectPlan& plan, SelectEnvironment& environment)
      : plan_(plan),
        environment_(environment),
        guard_(environment.guard()),
        frame_(plan.slot_count + plan.root.outputs.size()),
        machine_{.context = {{arena_, environment.conventions(), frame_.data(), this, Value::Int(environment.now())}},
                 .host = this},
        subplans_(plan.subplans.size()),
        scans_(plan.scans.size()) {}

  SelectEnvironment& environment() { return environment_; }

  void Run(RowView parameters, absl::FunctionRef<bool(RowView)> visit) {
    std::ranges::copy(parameters, frame_.begin());
    const std::span<Value> row = std::span(frame_).subspan(plan_.slot_count);
    Arena scratch;
    BlockRunner(machine_, plan_.root).Run([&] {
      const RowScope scope(machine_, scratch);
      for (size_t i = 0; i < row.size(); ++i) row[i] = machine_(plan_.root.outputs[i]);
      return visit(row);
    });
  }

 private:
  struct SubplanState {
    std::optional<BlockRunner> runner;
    std::optional<Value> constant;
  };

  BlockRunner& RunnerOf(uint32_t subplan) {
    std::optional<BlockRunner>& runner = subplans_[subplan].runner;
    return runner ? *runner : runner.emplace(machine_, plan_.subplans[subplan].block);
  }

  Value Run(const Expr& subquery) override {
    std::optional<Value>& constant = subplans_[subquery.subplan].constant;
    if (constant) return *constant;
    Tick();
    const Value value = RunnerOf(subquery.subplan).RunAs(subquery.kind);
    return plan_.subplans[subquery.subplan].constant ? constant.emplace(value.CopyTo(arena_)) : value;
  }

  bool Scan(const Step& step, Sink sink) override {
    std::optional<ScanRunner>& runner = scans_[step.relation];
    if (!runner) {
      const ScanPlan& scan = plan_.scans[step.relation];
      runner.emplace(machine_, environment_, scan, step,
                     scan.kind == ScanPlan::Kind::kSubplan ? &RunnerOf(scan.relation) : nullptr);
    }
    return runner->Run(sink);
  }

  void Tick() override {
    Attempt::NoteRow(0);
    if (++ticks_ % kTicksBetweenChecks != 0) return;
    guard_.CheckTime();
    size_t bytes = arena_.bytes_reserved();
    for (const std::optional<ScanRunner>& scan : scans_) bytes += scan ? scan->scratch_bytes() : 0;
    scratch_.Set(bytes);
  }

  void Charge(ptrdiff_t bytes) override { guard_.Charge(bytes); }

  const SelectPlan& plan_;
  SelectEnvironment& environment_;
  StatementGuard& guard_;
  Arena arena_;               // Lasts for the whole statement.
  std::vector<Value> frame_;  // And after it, the row of outputs.
  Machine machine_;
  uint32_t ticks_ = 0;
  Holding scratch_{this};
  std::vector<SubplanState> subplans_;
  std::vector<std::optional<ScanRunner>> scans_;
};

}  // namespace

void RunSelect(const SelectPlan& plan, RowView parameters, SelectEnvironment& environment,
               absl::FunctionRef<bool(RowView)> visit) {
  const ArenaLimit limit(environment.guard().bytes_max());
  const auto check_time = [&] { environment.guard().CheckTime(); };
  const Interruption interruption(check_time);
  SelectRunner(plan, environment).Run(parameters, visit);
}

SelectEnvironment& EnvironmentOf(EvalContext& context) {
  return static_cast<SelectRunner*>(context.subqueries)->environment();
}

}  // namespace viewkeeper
