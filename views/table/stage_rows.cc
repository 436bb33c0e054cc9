#include "views/table/stage_rows.h"

#include <algorithm>

#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

// Leaves in two sorted lists only what the other lacks.
void CancelCommon(std::vector<std::string_view>& left, std::vector<std::string_view>& right) {
  std::ranges::sort(left);
  std::ranges::sort(right);
  std::vector<std::string_view> only_left;
  std::vector<std::string_view> only_right;
  std::ranges::set_difference(left, right, std::back_inserter(only_left));
  std::ranges::set_difference(right, left, std::back_inserter(only_right));
  left = std::move(only_left);
  right = std::move(only_right);
}

RowRef RefTo(std::string_view group_key, std::string_view entry) {
  const BagEntry stored = BagEntry::Read(entry);
  return {group_key, {}, stored.row, stored.failed};
}

}  // namespace

void RowList::Add(RowView row, bool failed) {
  BagEntry{.copies = 1, .failed = failed}.Append(bytes_);
  AppendRow(row, bytes_);
  ends_.push_back(bytes_.size());
}

void RowList::AddEncoded(std::string_view entry) {
  bytes_.append(entry);
  ends_.push_back(bytes_.size());
}

// Most groups have one row, which then costs no key at all.
std::string_view StageRows::PositionKey(size_t position) {
  key_.clear();
  if (position > 0) AppendKey(Type::Of(TypeId::kInt8), Value::Int(static_cast<int64_t>(position)), key_);
  return key_;
}

bool StageRows::Replace(std::string_view group_key, const RowList& rows) {
  Group& group = space().At(group_key);
  old_rows_.Clear();
  group.Scan({}, 0, [&](const Entry& entry) {
    old_rows_.AddEncoded(entry.value);
    return true;
  });
  removed_.clear();
  added_.clear();
  for (size_t i = 0; i < std::max(rows.size(), old_rows_.size()); ++i) {
    if (i < rows.size() && i < old_rows_.size() && rows[i] == old_rows_[i]) continue;
    if (i < old_rows_.size()) removed_.push_back(old_rows_[i]);
    if (i < rows.size()) {
      added_.push_back(rows[i]);
      space().Put(group, PositionKey(i), rows[i]);
    } else {
      space().Erase(group, PositionKey(i));
    }
  }
  if (removed_.empty() && added_.empty()) return false;
  if (IsHeard(Audience::kVisibleRows)) AnnounceDifference(group_key);
  return true;
}

void StageRows::AnnounceDifference(std::string_view group_key) {
  if (removed_.size() + added_.size() > 2) CancelCommon(removed_, added_);
  if (removed_.size() == 1 && added_.size() == 1) {
    const RowRef before = RefTo(group_key, removed_[0]);
    const RowRef after = RefTo(group_key, added_[0]);
    return Announce(Audience::kVisibleRows, &before, &after);
  }
  for (const std::string_view entry : removed_) {
    const RowRef before = RefTo(group_key, entry);
    Announce(Audience::kVisibleRows, &before, nullptr);
  }
  for (const std::string_view entry : added_) {
    const RowRef after = RefTo(group_key, entry);
    Announce(Audience::kVisibleRows, nullptr, &after);
  }
}

}  // namespace viewkeeper
