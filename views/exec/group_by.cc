#include "views/exec/operator.h"
#include "views/exec/sorter.h"

namespace viewkeeper {
namespace {

// One aggregate call with its FILTER, DISTINCT and ORDER BY.
class CallRunner {
 public:
  CallRunner(Machine& machine, const AggregateCall& call)
      : machine_(machine),
        call_(call),
        accumulator_(call.aggregate.make(call.aggregate)),
        arguments_(call.aggregate.args.size()) {
    if (!call.distinct && call.order.empty()) return;
    std::vector<SortKey> keys = call.order;
    for (const ExprPtr& argument : call.aggregate.args) keys.push_back({argument});
    const size_t sorted_on = call.distinct ? keys.size() : call.order.size();
    sorter_.emplace(machine, std::move(keys), sorted_on);
  }

  void Reset() {
    accumulator_->Reset();
    if (sorter_) sorter_->Clear();
  }

  void Add() {
    if (call_.filter && !machine_(call_.filter).is_true()) return;
    if (sorter_) return sorter_->Add();
    for (size_t i = 0; i < arguments_.size(); ++i) arguments_[i] = machine_(call_.aggregate.args[i]);
    accumulator_->Add(arguments_.data(), machine_.context);
  }

  void Finish() {
    if (sorter_) {
      sorter_->Sort();
      for (size_t i = 0; i < sorter_->size(); i = call_.distinct ? sorter_->PeersEnd(i) : i + 1) {
        accumulator_->Add(sorter_->ValuesAt(i).subspan(call_.order.size()).data(), machine_.context);
      }
    }
    machine_[call_.slot] = accumulator_->Finish(machine_.context);
  }

 private:
  Machine& machine_;
  const AggregateCall& call_;
  std::unique_ptr<Accumulator> accumulator_;
  std::vector<Value> arguments_;
  std::optional<Sorter> sorter_;
};

std::vector<SortKey> SortKeysOf(const Grouping& grouping) {
  std::vector<SortKey> keys;
  for (const GroupKey& key : grouping.keys) {
    if (!key.dependent) keys.push_back({key.value});
  }
  return keys;
}

class GroupByOperator : public Operator {
 public:
  GroupByOperator(Machine& machine, const Block& block)
      : machine_(machine),
        grouping_(*block.grouping),
        one_group_(block.one_partition),
        sorter_(machine, block, SortKeysOf(grouping_), {}) {
    for (const AggregateCall& call : grouping_.calls) calls_.emplace_back(machine, call);
  }

  bool Run(RowSource input, bool /*sorted*/, Sink sink) override {
    if (one_group_ && machine_.host == nullptr) return RunGroup(input, sink);
    sorter_.Clear();
    input([&] {
      sorter_.Add();
      return true;
    });
    if (sorter_.size() == 0) return RunGroup([](Sink /*add*/) { return true; }, sink);
    sorter_.Sort();
    for (size_t begin = 0, end = 0; begin < sorter_.size(); begin = end) {
      end = sorter_.PartitionEnd(begin);
      const auto rows = [&](Sink add) {
        for (size_t i = begin; i < end; ++i) {
          sorter_.Restore(i);
          add();
        }
        return true;
      };
      if (!RunGroup(rows, sink)) return false;
    }
    return true;
  }

 private:
  bool RunGroup(RowSource rows, Sink sink) {
    for (CallRunner& call : calls_) call.Reset();
    bool empty = true;
    rows([&] {
      if (empty) {
        for (const GroupKey& key : grouping_.keys) machine_[key.slot] = machine_(key.value);
      }
      empty = false;
      for (CallRunner& call : calls_) call.Add();
      return true;
    });
    if (empty && !grouping_.keys.empty()) return true;
    for (CallRunner& call : calls_) call.Finish();
    return sink();
  }

  Machine& machine_;
  const Grouping& grouping_;
  bool one_group_;
  Sorter sorter_;
  std::vector<CallRunner> calls_;
};

}  // namespace

std::unique_ptr<Operator> MakeGroupBy(Machine& machine, const Block& block) {
  return std::make_unique<GroupByOperator>(machine, block);
}

}  // namespace viewkeeper
