#include <absl/container/flat_hash_set.h>

#include <map>

#include "views/exec/operator.h"

namespace viewkeeper {
namespace {

using Upkeep = Aggregate::Upkeep;

// Estimates of what a group, and each of its calls or distinct values, takes beyond its bytes.
constexpr size_t kGroupBytes = 128;
constexpr size_t kCallBytes = 240;
constexpr size_t kSeenBytes = 48;

// Such as string_agg and array_agg, which copy their arguments.
bool GrowsWithRows(const Aggregate& aggregate) { return aggregate.name.ends_with("_agg"); }

// One call's result so far in one group.
class Running {
 public:
  explicit Running(const Aggregate& aggregate) : accumulator_(aggregate.make(aggregate)) {}

  // Returns how many more bytes it holds.
  size_t Add(const Aggregate& aggregate, RowView args, EvalContext& context) {
    accumulator_->Add(args.data(), context);
    size_t grown = 0;
    if (GrowsWithRows(aggregate)) {
      for (const Value arg : args) grown += sizeof(Value) + arg.byte_count();
    }
    const bool picks = aggregate.upkeep == Upkeep::kMin || aggregate.upkeep == Upkeep::kMax;
    if (!picks || !args[0].has_bytes() || Finish(context).bytes().data() != args[0].bytes().data()) return grown;
    // The accumulator points into the row, which will not last.
    const size_t before = best_.capacity();
    best_.assign(args[0].bytes().begin(), args[0].bytes().end());
    const Value kept = Value::Bytes({best_.data(), best_.size()});
    accumulator_->Reset();
    accumulator_->Add(&kept, context);
    return best_.capacity() - before;
  }

  Value Finish(EvalContext& context) { return accumulator_->Finish(context); }

 private:
  std::unique_ptr<Accumulator> accumulator_;
  std::vector<char> best_;
};

class RunningGroups : public Operator {
 public:
  RunningGroups(Machine& machine, const Block& block) : machine_(machine), grouping_(*block.grouping) {}

  bool Run(RowSource input, bool /*sorted*/, Sink sink) override {
    State state;
    Holding holding(machine_.host);
    if (grouping_.keys.empty()) FindGroup(state);
    input([&] {
      Group& group = FindGroup(state);
      for (size_t i = 0; i < grouping_.calls.size(); ++i) AddToCall(state, i, group.calls[i]);
      holding.Set(state.bytes + state.keys.bytes_reserved());
      return true;
    });
    for (auto& [key, group] : state.groups) {
      machine_.Tick();
      for (size_t i = 0; i < group.keys.size(); ++i) machine_[grouping_.keys[i].slot] = group.keys[i];
      for (size_t i = 0; i < group.calls.size(); ++i)
        machine_[grouping_.calls[i].slot] = group.calls[i].Finish(machine_.context);
      if (!sink()) return false;
    }
    return true;
  }

 private:
  struct Group {
    std::span<Value> keys;
    std::vector<Running> calls;
  };

  struct State {
    std::map<std::string_view, Group> groups;  // In the order of their keys, as a sort would give them.
    Arena keys;
    absl::flat_hash_set<std::pair<const Running*, std::string>> seen;  // The arguments of DISTINCT calls.
    size_t bytes = 0;
  };

  Group& FindGroup(State& state) {
    key_.clear();
    values_.clear();
    for (const GroupKey& key : grouping_.keys) {
      values_.push_back(machine_(key.value));
      if (!key.dependent) AppendKey(key.value->type, values_.back(), key_);
    }
    if (const auto found = state.groups.find(key_); found != state.groups.end()) return found->second;
    Group& group = state.groups[state.keys.Copy(key_)];
    group.keys = state.keys.AllocateArray<Value>(values_.size());
    std::ranges::transform(values_, group.keys.begin(), [&](Value value) { return value.CopyTo(state.keys); });
    group.calls.reserve(grouping_.calls.size());
    for (const AggregateCall& call : grouping_.calls) group.calls.emplace_back(call.aggregate);
    state.bytes += kGroupBytes + grouping_.calls.size() * kCallBytes;
    return group;
  }

  void AddToCall(State& state, size_t position, Running& running) {
    const AggregateCall& call = grouping_.calls[position];
    if (call.filter && !machine_(call.filter).is_true()) return;
    values_.clear();
    for (const ExprPtr& argument : call.aggregate.args) values_.push_back(machine_(argument));
    if (call.distinct) {
      std::string key;
      AppendKey(call.aggregate.args[0]->type, values_[0], key);
      if (!state.seen.emplace(&running, key).second) return;
      state.bytes += kSeenBytes + key.size();
    }
    state.bytes += running.Add(call.aggregate, values_, machine_.context);
  }

  Machine& machine_;
  const Grouping& grouping_;
  std::string key_;
  std::vector<Value> values_;
};

}  // namespace

std::unique_ptr<Operator> MakeRunningGroups(Machine& machine, const Block& block) {
  const bool needs_order = std::ranges::any_of(block.grouping->calls, [](const AggregateCall& call) {
    return !call.order.empty() || (call.distinct && call.aggregate.upkeep == Upkeep::kNone);
  });
  return needs_order ? nullptr : std::make_unique<RunningGroups>(machine, block);
}

}  // namespace viewkeeper
