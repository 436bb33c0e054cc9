#include "views/table/relation.h"

#include <algorithm>

#include "views/value/row_codec.h"

namespace viewkeeper {

RowImage Decode(const RowRef& row, std::vector<Value>& values) {
  DecodeRow(row.bytes, values);
  return {row, values, std::ranges::any_of(values, &Value::is_error)};
}

void Relation::Subscribe(Audience audience, RowListener& listener, std::vector<uint32_t> columns) {
  audiences_[static_cast<size_t>(audience)].push_back({&listener, std::move(columns)});
}

void Relation::ExpectChange(std::string_view group) const {
  for (const Subscription& subscription : audiences_[static_cast<size_t>(Audience::kVisibleRows)])
    subscription.listener->Expect(group);
}

void Relation::Announce(Audience audience, const RowRef* before, const RowRef* after) {
  if (!IsHeard(audience) || (before == nullptr && after == nullptr)) return;
  const bool is_update = before != nullptr && after != nullptr;
  if (is_update && before->bytes == after->bytes && before->failed == after->failed) return;
  const RowImage old_row = before != nullptr ? Decode(*before, before_values_) : RowImage();
  const RowImage new_row = after != nullptr ? Decode(*after, after_values_) : RowImage();
  for (const RowImage* row : {before != nullptr ? &old_row : &new_row, after != nullptr ? &new_row : &old_row}) {
    if (row->failed ? row->values.size() <= plan_.columns.size() : row->values.size() != plan_.columns.size())
      Throw(sqlstate::kCorruption, "a stored row of {} has the wrong width", plan_.name);
  }
  const auto is_same = [&](uint32_t column) { return old_row.values[column].IdenticalTo(new_row.values[column]); };
  for (const auto& [listener, columns] : audiences_[static_cast<size_t>(audience)]) {
    if (is_update && !before->failed && !after->failed && std::ranges::all_of(columns, is_same)) continue;
    listener->OnChange(before != nullptr ? &old_row : nullptr, after != nullptr ? &new_row : nullptr);
  }
}

}  // namespace viewkeeper
