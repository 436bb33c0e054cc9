#include "views/exec/block_runner.h"

#include <absl/container/flat_hash_set.h>

#include "views/expr/set_function.h"
#include "views/value/array.h"
#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

// A cycle in the data makes UNION ALL recurse without end.
constexpr size_t kRecursionDepthMax = 10'000;
constexpr size_t kRecursionRowsMax = 1'000'000;
constexpr size_t kRecursionBytesMax = size_t{64} << 20;

}  // namespace

BlockRunner::BlockRunner(Machine& machine, const Block& block)
    : machine_(machine), block_(block), states_(block.steps.size()) {
  for (size_t i = 0; i < states_.size(); ++i) {
    for (const Block& nested : block.steps[i].blocks) states_[i].blocks.emplace_back(machine, nested);
  }
  if (block.grouping && machine.host != nullptr) operator_ = MakeRunningGroups(machine, block);
  if (block.grouping && !operator_) operator_ = MakeGroupBy(machine, block);
  if (block.windowing) operator_ = MakeWindow(machine, block);
  if (block.pick) operator_ = MakePick(machine, block);
}

bool BlockRunner::Run(Sink sink) {
  const auto finish = [&] { return !machine_.AllHold(block_.having) || sink(); };
  const Sink last = block_.having.empty() ? sink : Sink(finish);
  const bool open = machine_.AllHold(block_.gate);
  const bool shortcut = open && block_.shortcut && TakesShortcut();
  if (shortcut && block_.shortcut->kind == Shortcut::Kind::kSummary) return ReadSummary(last);
  by_ordered_index_ = shortcut;
  const auto rows = [&](Sink next) { return !open || Join(0, next); };
  return operator_ ? operator_->Run(rows, shortcut, last) : rows(last);
}

Value BlockRunner::RunAs(Expr::Kind subquery) {
  if (subquery == Expr::Kind::kExists) return Value::Bool(!Run([] { return false; }));
  Arena& arena = machine_.context.arena;
  const ExprPtr& output = block_.outputs[0];
  if (subquery == Expr::Kind::kArray) {
    std::vector<Value> elements;
    Holding holding(machine_.host);
    Run([&] {
      elements.push_back(machine_.Keep(machine_(output), arena));
      holding.Set(elements.capacity() * sizeof(Value));
      return true;
    });
    return MakeArray(elements, arena);
  }
  std::optional<Value> result;
  Run([&] {
    if (result) Throw(sqlstate::kCardinality, "more than one row returned by a subquery used as an expression");
    result = machine_.Keep(machine_(output), arena);
    return true;
  });
  return result.value_or(Value());
}

bool BlockRunner::TakesShortcut() {
  if (!block_.shortcut->large_groups_only) return true;
  const Step& step = block_.steps[0];
  std::string& key = states_[0].key;
  return machine_.EncodeKey(step.key, key) && machine_.database->relation(step.relation).space().At(key).is_large();
}

bool BlockRunner::ReadSummary(Sink sink) {
  const Step& step = block_.steps[0];
  std::string& key = states_[0].key;
  if (machine_.AllHold(step.gate) && machine_.EncodeKey(block_.shortcut->key, key) &&
      machine_.database->summary(block_.shortcut->id).Read(key, machine_.context)) {
    return sink();
  }
  FillWithNulls(step);
  return operator_->Run([&](Sink add) { return !step.left_join || add(); }, false, sink);
}

bool BlockRunner::Join(size_t position, Sink sink) {
  if (position == block_.steps.size()) return sink();
  const Step& step = block_.steps[position];
  if (!step.left_join && step.match.empty() && position + 1 == block_.steps.size()) {
    return !machine_.AllHold(step.gate) || Produce(position, sink);
  }
  const auto go_on = [&] { return !machine_.AllHold(step.filter) || Join(position + 1, sink); };
  bool matched = false;
  const auto try_row = [&] {
    if (!machine_.AllHold(step.match)) return true;
    matched = true;
    return go_on();
  };
  if (machine_.AllHold(step.gate) && !Produce(position, try_row)) return false;
  if (matched || !step.left_join) return true;
  FillWithNulls(step);
  return go_on();
}

bool BlockRunner::Produce(size_t position, Sink sink) {
  const Step& step = block_.steps[position];
  StepState& state = states_[position];
  switch (step.kind) {
    case Source::Kind::kQueries:
      return RunSubqueries(step, state, sink);
    case Source::Kind::kFunction:
      return RunFunctions(step, state, sink);
    case Source::Kind::kRecursive:
      return RunRecursion(step, state, sink);
    case Source::Kind::kWorkTable:
      return Emit(step, *machine_.work_tables.at(step.relation), sink);
    case Source::Kind::kView:
      return machine_.host->Scan(step, sink);
    default:
      if (!by_ordered_index_) return ScanRelation(step, step.path, step.key, state.key, sink);
      return ScanRelation(step, {Path::Kind::kIndex, block_.shortcut->id}, block_.shortcut->key, state.key, sink);
  }
}

bool BlockRunner::ScanRelation(const Step& step, Path path, const std::vector<KeyPart>& key, std::string& scratch,
                               Sink sink) {
  if (!machine_.EncodeKey(key, scratch)) return true;
  Value* frame = machine_.context.frame;
  return machine_.database->Scan(step.relation, path, scratch, [&](const RowRef& row) {
    if (row.failed) return true;  // The scan's trigger has made it an error of the whole view.
    ByteReader reader(row.bytes);
    for (const Slot slot : step.slots) {
      const Value value = ReadValue(reader);
      if (slot != Step::kUnread) frame[slot] = value;
    }
    return sink();
  });
}

bool BlockRunner::RunSubqueries(const Step& step, StepState& state, Sink sink) {
  for (BlockRunner& subquery : state.blocks) {
    const bool to_the_end = subquery.Run([&] {
      for (size_t i = 0; i < step.slots.size(); ++i) {
        if (step.slots[i] != Step::kUnread) machine_[step.slots[i]] = machine_(subquery.block_.outputs[i]);
      }
      return sink();
    });
    if (!to_the_end) return false;
  }
  return true;
}

bool BlockRunner::RunFunctions(const Step& step, StepState& state, Sink sink) {
  state.tables.resize(step.functions.size());
  size_t longest = 0;
  size_t values = 0;
  Holding holding(machine_.host);
  std::vector<Value> row;
  for (size_t i = 0; i < step.functions.size(); ++i) {
    const SetFunction& function = *step.functions[i];
    ValueTable& table = state.tables[i] = {.width = function.columns.size()};
    row.clear();
    for (const ExprPtr& argument : function.args) row.push_back(machine_(argument));
    function.run(function, row.data(), machine_.context, [&](RowView produced) {
      table.Add(produced);
      holding.Set((values += produced.size()) * sizeof(Value));
    });
    longest = std::max(longest, table.rows);
  }
  for (size_t n = 0; n < longest; ++n) {
    row.clear();
    for (const ValueTable& table : state.tables) {
      for (size_t i = 0; i < table.width; ++i) row.push_back(n < table.rows ? table[n][i] : Value());
    }
    row.push_back(Value::Int(static_cast<int64_t>(n) + 1));
    Fill(step, row);
    if (!sink()) return false;
  }
  return true;
}

bool BlockRunner::RunRecursion(const Step& step, StepState& state, Sink sink) {
  const std::vector<ExprPtr>& columns = state.blocks[0].block_.outputs;
  absl::flat_hash_set<std::string> seen;
  std::vector<Value> row;
  ValueTable last;
  size_t total = 0;
  size_t key_bytes = 0;
  Arena& arena = machine_.context.arena;
  Holding holding(machine_.host);
  for (size_t depth = 0; depth == 0 || last.rows > 0; ++depth) {
    BlockRunner& part = state.blocks[depth == 0 ? 0 : 1];
    ValueTable added{.width = columns.size()};
    machine_.work_tables[step.relation] = &last;
    part.Run([&] {
      row.clear();
      std::string key;
      for (const ExprPtr& output : part.block_.outputs) {
        row.push_back(machine_.Keep(machine_(output), arena));
        if (step.distinct) AppendKey(output->type, row.back(), key);
      }
      if (step.distinct && !seen.insert(key).second) return true;
      key_bytes += step.distinct ? sizeof(std::string) + key.size() : 0;
      holding.Set(key_bytes + (last.values.size() + added.values.size()) * sizeof(Value));
      if (++total > kRecursionRowsMax || depth > kRecursionDepthMax ||
          machine_.context.arena.bytes_reserved() > kRecursionBytesMax) {
        Throw(sqlstate::kLimitExceeded,
              "a recursive query went past {} levels, {} rows or {} MiB; the data may hold a cycle", kRecursionDepthMax,
              kRecursionRowsMax, kRecursionBytesMax >> 20);
      }
      added.Add(row);
      return true;
    });
    last = std::move(added);
    if (!Emit(step, last, sink)) return false;
  }
  return true;
}

void BlockRunner::Fill(const Step& step, RowView row) {
  machine_.Tick();
  for (size_t i = 0; i < step.slots.size(); ++i) {
    if (step.slots[i] != Step::kUnread) machine_[step.slots[i]] = row[i];
  }
}

void BlockRunner::FillWithNulls(const Step& step) {
  for (const Slot slot : step.slots) {
    if (slot != Step::kUnread) machine_[slot] = Value();
  }
}

bool BlockRunner::Emit(const Step& step, const ValueTable& table, Sink sink) {
  for (size_t row = 0; row < table.rows; ++row) {
    Fill(step, table[row]);
    if (!sink()) return false;
  }
  return true;
}

}  // namespace viewkeeper
