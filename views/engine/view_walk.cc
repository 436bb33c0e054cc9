#include <algorithm>

#include "views/engine/view_scan.h"
#include "views/table/group_format.h"

namespace viewkeeper {

bool ViewScan::Walk(std::optional<uint32_t> index, Direction direction, const RowRequest& request, Walker visit) {
  bool wanted = true;
  const auto visit_row = [&](RowView row) { return wanted = visit(row, nullptr); };
  const auto visit_error = [&](const Error& error) {
    may_have_key_errors_ = true;
    // Of several rows with one key, only the key is certain.
    Arena arena;
    for (uint32_t i = 0; error.sqlstate == sqlstate::kUniqueViolation && i < values_.size(); ++i) {
      if (std::ranges::count(*view_.key, i) == 0) values_[i] = Value::Failed(error, arena);
    }
    wanted = wanted && visit(values_, &error);
  };

  const auto pins = [](const RowFilter& filter) { return filter.op == RowFilter::Op::kEq; };
  const auto is_key = [&] {
    return std::ranges::equal(request.filters, *view_.key, {}, &RowFilter::column) &&
           std::ranges::all_of(request.filters, pins);
  };
  if (!index && view_.key && is_key()) {
    store_key_ = SpaceKey(place_.rows);
    for (const RowFilter& pin : request.filters) AppendKey(view_.columns[pin.column].type, pin.value, store_key_);
    if (store_.Get(store_key_, stored_).OrThrow()) VisitGroup(store_key_, stored_, {}, visit_row, visit_error);
    return wanted;
  }

  if (index && std::exchange(may_have_key_errors_, false)) VisitKeyErrors({}, SIZE_MAX, visit_error);
  const KeyRange range = RangeOf(view_, place_, index, request);
  if (range.begin >= range.end) return wanted;
  for (const std::unique_ptr<Cursor> cursor = store_.Scan(range, direction); wanted && cursor->Next().OrThrow();) {
    if (index) {
      const std::string& stored = LoadGroup(cursor->value());
      VisitGroup(store_key_, stored, {}, visit_row, visit_error);
    } else if (TagOf(cursor->value()) != ValueTag::kPart) {
      VisitGroup(cursor->key(), cursor->value(), {}, visit_row, visit_error);
    }
  }
  return wanted;
}

}  // namespace viewkeeper
