#include "views/table/relation.h"

#include <algorithm>
#include <utility>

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

RowImage Relation::DecodeChecked(const RowRef& row, std::vector<Value>& values) const {
  const RowImage image = Decode(row, values);
  if (values.size() != plan_.columns.size() + (row.failed ? 1 : 0))
    Throw(sqlstate::kCorruption, "a stored row of {} has the wrong width", plan_.name);
  return image;
}

void Relation::Announce(Audience audience, const RowRef* before, const RowRef* after) {
  if (!IsHeard(audience) || (before == nullptr && after == nullptr)) return;
  const bool is_update = before != nullptr && after != nullptr;
  if (is_update && before->bytes == after->bytes && before->failed == after->failed) return;
  RowImage old_row;
  RowImage new_row;
  bool is_decoded = false;
  const auto is_same = [&](uint32_t column) { return old_row.values[column].IdenticalTo(new_row.values[column]); };
  const bool has_one_group = !is_update || before->group == after->group;
  for (const auto& [listener, columns] : audiences_[static_cast<size_t>(audience)]) {
    if (has_one_group && listener->HasNoted((after != nullptr ? after : before)->group)) continue;
    if (!std::exchange(is_decoded, true)) {
      if (before != nullptr) old_row = DecodeChecked(*before, before_values_);
      if (after != nullptr) new_row = DecodeChecked(*after, after_values_);
    }
    if (is_update && !before->failed && !after->failed && std::ranges::all_of(columns, is_same)) continue;
    listener->OnChange(before != nullptr ? &old_row : nullptr, after != nullptr ? &new_row : nullptr);
  }
}

}  // namespace viewkeeper
