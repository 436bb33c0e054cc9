#include "views/table/summary.h"

#include <array>

#include "views/value/numeric.h"
#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

using Upkeep = Aggregate::Upkeep;

constexpr char kFailures = 0;
constexpr char kSpellings = 1;
constexpr char kTotals = 2;
constexpr char kValues = 3;

bool IsExtreme(const AggregateCall& call) {
  return call.aggregate.upkeep == Upkeep::kMin || call.aggregate.upkeep == Upkeep::kMax;
}

Value FirstValue(std::string_view row) {
  ByteReader reader(row);
  return ReadValue(reader);
}

Value Combine(const ExprPtr& operation, Value left, Value right, const EvalContext& outer) {
  std::array operands = {left, right};
  EvalContext context{outer.arena, outer.conventions, operands.data()};
  return Evaluate(*operation, context);
}

std::optional<Entry> FirstEntry(Group& group, std::string_view prefix) {
  std::optional<Entry> first;
  group.Scan(prefix, prefix.size(), [&](const Entry& entry) {
    first = entry;
    return false;
  });
  return first;
}

}  // namespace

Summary::Summary(GroupCache& cache, const SummaryPlan& plan, Relation& relation, const Conventions& conventions)
    : plan_(plan), space_(cache.Space(plan.space)), evaluate_(conventions) {
  std::vector<uint32_t> columns = ColumnsRead(plan);
  for (const GroupKey& key : plan.grouping.keys) AddColumnsRead(key.value, columns);
  for (const AggregateCall& call : plan.grouping.calls) {
    for (const ExprPtr& argument : call.aggregate.args) AddColumnsRead(argument, columns);
    if (call.filter) AddColumnsRead(call.filter, columns);
  }
  using enum Relation::Audience;
  relation.Subscribe(plan.large_groups_only ? kLargeGroups : kVisibleRows, *this, std::move(columns));
}

std::string& Summary::EntryKey(char kind, size_t call) {
  entry_key_.assign(1, kind);
  AppendVarint(call, entry_key_);
  return entry_key_;
}

void Summary::OnChange(const RowImage* before, const RowImage* after) {
  // Adding first keeps an update of a group's only row from deleting and re-creating its entries.
  if (after != nullptr) Count(*after, true);
  if (before != nullptr) Count(*before, false);
}

void Summary::Count(const RowImage& row, bool adding) {
  evaluate_.Use(row.values);
  key_.clear();
  if (row.failed || evaluate_.RulesOut(plan_.filter) || SqlErrorOf([&] { evaluate_.AppendKeys(plan_.key, key_); }))
    return;
  Group& group = space_.At(key_);
  if (const std::optional<Error> error = SqlErrorOf([&] { EvaluateInputs(); })) {
    entry_key_.assign(1, kFailures).append(Value::Failed(*error, evaluate_.context().arena).bytes());
    bag_.Count(space_, group, entry_key_, {}, adding);
    return;
  }
  bag_.Count(space_, group, spelling_, {}, adding);
  for (size_t call = 0; call < arguments_.size(); ++call) {
    if (!arguments_[call].is_null()) CountCall(group, call, arguments_[call], adding);
  }
}

// All that can fail comes before the first write, so that a row counts either wholly or as an error.
void Summary::EvaluateInputs() {
  evaluate_.AllHold(plan_.filter);
  spelling_.assign(1, kSpellings);
  for (const GroupKey& key : plan_.grouping.keys) AppendValue(evaluate_(key.value), spelling_);
  arguments_.clear();
  for (size_t i = 0; i < plan_.grouping.calls.size(); ++i) {
    const AggregateCall& call = plan_.grouping.calls[i];
    if (call.filter && !evaluate_(call.filter).is_true()) {
      arguments_.emplace_back();
    } else if (call.aggregate.args.empty()) {
      arguments_.push_back(Value::Bool(true));
    } else {
      arguments_.push_back(evaluate_(plan_.sums[i].widen ? plan_.sums[i].widen : call.aggregate.args[0]));
    }
  }
}

void Summary::CountCall(Group& group, size_t call, Value argument, bool adding) {
  const AggregateCall& planned = plan_.grouping.calls[call];
  const ExprPtr& widen = plan_.sums[call].widen;
  if (IsExtreme(planned) || planned.distinct) {
    AppendKey((widen ? widen : planned.aggregate.args[0])->type, argument, EntryKey(kValues, call),
              {.descending = planned.aggregate.upkeep == Upkeep::kMax});
    if (IsExtreme(planned)) {
      // With the value in the key, the spelling shown is always one that some row has.
      value_.clear();
      AppendValue(argument, value_);
      bag_.Count(space_, group, entry_key_.append(value_), value_, adding);
      return;
    }
    value_.clear();
    if (widen) {
      // A distinct value leaves the sum in the spelling in which it came.
      const std::optional<std::string_view> known = group.Find(entry_key_);
      if (known) argument = FirstValue(BagEntry::Read(*known).row).CopyTo(evaluate_.context().arena);
      AppendValue(argument, value_);
    }
    if (bag_.Count(space_, group, entry_key_, value_, adding) != (adding ? 1 : 0)) return;
  }
  if (widen) return AddToSum(group, call, argument, adding);
  bag_.Count(space_, group, EntryKey(kTotals, call), {}, adding);
}

void Summary::AddToSum(Group& group, size_t call, Value term, bool adding) {
  const SumArithmetic& arithmetic = plan_.sums[call];
  EntryKey(kTotals, call);
  const bool is_numeric = arithmetic.widen->type.Is(TypeId::kNumeric);
  // NaN and the infinities cannot be subtracted again, so each is only counted.
  const bool is_finite = !is_numeric || IsFiniteNumeric(term);
  if (is_numeric) AppendValue(is_finite ? Value::Int(NumericScale(term)) : term, entry_key_);

  const std::optional<std::string_view> found = group.Find(entry_key_);
  if (!found && !adding) Throw(sqlstate::kCorruption, "a stored sum lacks a row that it should hold");
  const BagEntry total = found ? BagEntry::Read(*found) : BagEntry();
  if (!adding && total.copies == 1) return space_.Erase(group, entry_key_);
  Value sum = term;
  if (found && is_finite)
    sum = Combine(adding ? arithmetic.add : arithmetic.subtract, FirstValue(total.row), term, evaluate_.context());
  value_.clear();
  BagEntry{.copies = adding ? total.copies + 1 : total.copies - 1}.Append(value_);
  AppendValue(sum, value_);
  space_.Put(group, entry_key_, value_);
}

bool Summary::Read(std::string_view key, EvalContext& context) {
  if (observer_ != nullptr) observer_->OnSummary(plan_, key);
  Group& group = space_.At(key);
  const std::optional<Entry> first = FirstEntry(group, {});
  if (!first) return false;
  if (first->key[0] == kFailures) Throw(Value::FailedFromBytes(first->key.substr(1)).error());
  ByteReader spelling(first->key.substr(1));
  for (const GroupKey& part : plan_.grouping.keys) context.frame[part.slot] = ReadValue(spelling);
  for (size_t call = 0; call < plan_.grouping.calls.size(); ++call) {
    context.frame[plan_.grouping.calls[call].slot] = ReadCall(group, call, context);
  }
  return true;
}

Value Summary::ReadCall(Group& group, size_t call, EvalContext& context) {
  if (IsExtreme(plan_.grouping.calls[call])) {
    const std::optional<Entry> first = FirstEntry(group, EntryKey(kValues, call));
    return first ? FirstValue(BagEntry::Read(first->value).row) : Value();
  }
  const SumArithmetic& arithmetic = plan_.sums[call];
  int64_t count = 0;
  Value sum;
  EntryKey(kTotals, call);
  group.Scan(entry_key_, entry_key_.size(), [&](const Entry& entry) {
    const BagEntry total = BagEntry::Read(entry.value);
    count += static_cast<int64_t>(total.copies);
    if (arithmetic.add)
      sum = sum.is_null() ? FirstValue(total.row) : Combine(arithmetic.add, sum, FirstValue(total.row), context);
    return true;
  });
  return arithmetic.finish ? Combine(arithmetic.finish, sum, Value::Int(count), context) : Value::Int(count);
}

}  // namespace viewkeeper
