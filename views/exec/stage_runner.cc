#include "views/exec/stage_runner.h"

namespace viewkeeper {

StageRunner::StageRunner(Database& database, const StagePlan& stage)
    : stage_(stage),
      frame_(stage.slot_count),
      machine_{&database, {{arena_, database.plan().catalog.conventions, frame_.data(), this}}},
      root_(machine_, stage.block),
      row_(stage.block.outputs.size()) {
  for (const Block& subplan : stage.subplans) subplans_.emplace_back(machine_, subplan);
}

int64_t StageRunner::Run(RowView key, int64_t now, RowList& rows) {
  arena_.Reset();
  rows.Clear();
  machine_.context.now = Value::Int(now);
  machine_.context.wake_at = kNever;
  for (size_t i = 0; i < key.size(); ++i) frame_[stage_.key[i]->slot] = key[i];
  const std::optional<Error> error = SqlErrorOf([&] {
    root_.Run([&] {
      AddRow(rows);
      return true;
    });
  });
  if (error) AddFailure(key, *error, rows);
  return machine_.context.wake_at;
}

void StageRunner::AddRow(RowList& rows) {
  for (size_t i = 0; i < row_.size(); ++i) {
    if (const auto error = SqlErrorOf([&] { row_[i] = machine_(stage_.block.outputs[i]); }))
      row_[i] = Value::Failed(*error, arena_);
  }
  rows.Add(row_, false);
}

// The row keeps the key's values where the output has them. After the outputs come the key and the error once more.
void StageRunner::AddFailure(RowView key, const Error& error, RowList& rows) {
  const Value failure = Value::Failed(error, arena_);
  std::vector<Value> row(row_.size(), failure);
  if (const auto& columns = machine_.database->plan().relations[stage_.output].group) {
    for (size_t i = 0; i < key.size(); ++i) row[(*columns)[i]] = key[i];
  }
  row.insert(row.end(), key.begin(), key.end());
  row.push_back(failure);
  rows.Clear();
  rows.Add(row, true);
}

Value StageRunner::Run(const Expr& subquery) { return subplans_[subquery.subplan].RunAs(subquery.kind); }

}  // namespace viewkeeper
