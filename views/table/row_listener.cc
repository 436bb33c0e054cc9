#include "views/table/row_listener.h"

#include <algorithm>

#include "views/plan/rewrite.h"

namespace viewkeeper {

bool RowEvaluator::AllHold(const std::vector<ExprPtr>& tests) {
  return std::ranges::all_of(tests, [&](const ExprPtr& test) { return (*this)(test).is_true(); });
}

bool RowEvaluator::RulesOut(const std::vector<ExprPtr>& tests) {
  bool holds = true;
  if (!tests.empty()) SqlErrorOf([&] { holds = AllHold(tests); });
  return !holds;
}

void RowEvaluator::AppendKeys(const std::vector<ExprPtr>& parts, std::string& out) {
  for (const ExprPtr& part : parts) AppendKey(part->type, (*this)(part), out);
}

void AddColumnsRead(const ExprPtr& expr, std::vector<uint32_t>& columns) {
  for (const Slot column : FreeSlots(expr)) {
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
}

std::vector<uint32_t> ColumnsRead(const Selection& selection) {
  std::vector<uint32_t> columns;
  for (const ExprPtr& part : selection.key) AddColumnsRead(part, columns);
  for (const ExprPtr& test : selection.filter) AddColumnsRead(test, columns);
  return columns;
}

}  // namespace viewkeeper
