#include "views/select/scan_runner.h"

#include <algorithm>

#include "views/base/interruption.h"
#include "views/value/array.h"

namespace viewkeeper {
namespace {

using Op = RowFilter::Op;

constexpr size_t kStepsToSortAByte = 16;
constexpr size_t kKeptKeyBytes = 96;  // An estimate, beyond its own bytes.

}  // namespace

ScanRunner::ScanRunner(Machine& machine, SelectEnvironment& environment, const ScanPlan& plan, const Step& step,
                       BlockRunner* subplan)
    : machine_(machine),
      environment_(environment),
      plan_(plan),
      step_(step),
      subplan_(subplan),
      holding_(machine.host) {
  if (plan.kind != ScanPlan::Kind::kView) return;
  view_.emplace(environment.snapshot().OpenScan(plan.relation));
  view_->VisitUnplacedErrors([](const Error& error) { Throw(error); });
}

bool ScanRunner::Run(Sink sink) {
  if (plan_.reusable && ++runs_ == 2) KeepRows();
  if (kept_) return ReadKeptRows(sink);
  return Read([&](const Error* error) {
    if (error == nullptr) return sink();
    if (!IsRuledOut()) Throw(*error);
    return true;
  });
}

bool ScanRunner::Read(Visitor visit) {
  if (view_) return ReadView(visit);
  if (subplan_ != nullptr) return subplan_->Run([&] { return Give({}, nullptr, visit); });
  bool wanted = true;
  environment_.ReadTable(plan_.relation, [&](RowView row) { wanted = wanted && Give(row, nullptr, visit); });
  return wanted;
}

bool ScanRunner::Give(RowView row, const Error* error, Visitor visit) {
  machine_.Tick();
  for (size_t i = 0; i < std::min(row.size(), step_.slots.size()); ++i) {
    if (step_.slots[i] != Step::kUnread) machine_[step_.slots[i]] = row[i];
  }
  const RowScope scope(machine_, scratch_);
  return visit(error);
}

// A condition that reads a value in error rules nothing out.
bool ScanRunner::IsRuledOut() {
  return std::ranges::any_of(plan_.conditions, [&](const ExprPtr& test) {
    const Result<Value> outcome = Catch([&] { return machine_(test); });
    return outcome.ok() && !outcome->is_true();
  });
}

bool ScanRunner::ReadView(Visitor visit) {
  const ViewPath& path = plan_.path;
  request_.filters.clear();
  choices_.clear();
  for (const std::vector<ColumnTest>* tests : {&path.pins, &path.bounds}) {
    for (const ColumnTest& test : *tests) {
      RowFilter& filter = request_.filters.emplace_back(RowFilter{test.column});
      if (test.kind == ColumnTest::Kind::kIsNull) {
        filter.op = Op::kIsNull;
      } else if (test.is_bound() || test.is_equality()) {
        if (test.is_bound()) filter.op = test.kind == ColumnTest::Kind::kAtLeast ? Op::kGreaterOrEq : Op::kLessOrEq;
        filter.value = machine_(test.values[0]);
        if (filter.value.is_null()) return true;
      } else {
        choices_.resize(path.pins.size());
        choices_[request_.filters.size() - 1] = ChoicesFor(test);
      }
    }
  }
  return Walk(0, visit);
}

// Each once, in the order in which the path meets them.
std::vector<Value> ScanRunner::ChoicesFor(const ColumnTest& pin) {
  std::vector<Value> values;
  values.reserve(pin.values.size());
  for (const ExprPtr& value : pin.values) values.push_back(machine_(value));
  if (pin.kind == ColumnTest::Kind::kInArray && !values[0].is_null()) {
    Interruption::NoteWork(kStepsToSortAByte * values[0].byte_count());
    values = ReadArray(values[0]);
  }
  std::erase_if(values, [](Value value) { return value.is_null(); });
  const auto compare = [&](Value left, Value right) { return Compare(pin.own->type, left, right); };
  std::ranges::sort(values, [&](Value left, Value right) { return compare(left, right) < 0; });
  const auto repeats = std::ranges::unique(values, [&](Value left, Value right) { return compare(left, right) == 0; });
  values.erase(repeats.begin(), repeats.end());
  if (pin.order.descending != (plan_.path.direction == Direction::kBackward)) std::ranges::reverse(values);
  return values;
}

bool ScanRunner::Walk(size_t pinned, Visitor visit) {
  if (pinned == choices_.size()) {
    machine_.Tick();
    return view_->Walk(plan_.path.index, plan_.path.direction, request_,
                       [&](RowView row, const Error* error) { return Give(row, error, visit); });
  }
  if (plan_.path.pins[pinned].has_one_value()) return Walk(pinned + 1, visit);
  for (const Value choice : choices_[pinned]) {
    request_.filters[pinned].value = choice;
    if (!Walk(pinned + 1, visit)) return false;
  }
  return true;
}

// Gives up if the rows would take over half of the memory left, or if one is in error: they are then read each time.
void ScanRunner::KeepRows() {
  absl::flat_hash_map<std::string, std::string> kept;
  const size_t bytes_max = environment_.guard().bytes_left() / 2;
  size_t bytes = 0;
  std::string key;
  const bool whole = Read([&](const Error* error) {
    if (error != nullptr) return false;
    key.clear();
    for (const ColumnTest& test : plan_.lookup) AppendKey(test.own->type, machine_(test.own), key);
    std::string& rows = kept[key];
    bytes += rows.empty() ? kKeptKeyBytes + key.size() : -rows.capacity();
    rows.push_back('\0');
    for (const Slot slot : step_.slots) {
      if (slot != Step::kUnread) AppendValue(machine_[slot], rows);
    }
    bytes += rows.capacity();
    if (bytes <= bytes_max) holding_.Set(bytes);
    return bytes <= bytes_max;
  });
  if (!whole) return holding_.Set(0);
  kept_ = std::move(kept);
}

bool ScanRunner::ReadKeptRows(Sink sink) {
  std::string key;
  for (const ColumnTest& test : plan_.lookup) {
    const Value value = machine_(test.values[0]);
    if (value.is_null()) return true;
    AppendKey(test.own->type, value, key);
  }
  const auto found = kept_->find(key);
  if (found == kept_->end()) return true;
  for (ByteReader reader(found->second); !reader.done();) {
    reader.Byte();
    for (const Slot slot : step_.slots) {
      if (slot != Step::kUnread) machine_[slot] = ReadValue(reader);
    }
    if (!Give({}, nullptr, [&](const Error* /*error*/) { return sink(); })) return false;
  }
  return true;
}

}  // namespace viewkeeper
