#include "views/maintain/view_publisher.h"

#include <algorithm>

#include "views/value/row_codec.h"

namespace viewkeeper {

void ViewPublisher::Shown::Set(size_t rows, std::string_view first_entry) {
  bytes = rows == 1 ? BagEntry::Read(first_entry).row : std::string_view();
  DecodeRow(bytes, values);
  is_error = rows > 1 || std::ranges::any_of(values, &Value::is_error);
  has_row = rows == 1 && !is_error;
  if (!has_row) values.clear();
}

ViewPublisher::ViewPublisher(Database& database, uint32_t view, ViewCounts& counts, ChangeRecorder& recorder)
    : database_(database),
      id_(view),
      planned_(database.plan().views[view]),
      view_(database.plan().ViewOf(planned_)),
      counts_(counts),
      recorder_(recorder),
      store_(database.cache().store()),
      rows_(database.cache().Space(planned_.rows)),
      storage_key_(StorageKey(planned_.key, view_.columns.size())) {
  if (shares_groups()) return;
  database.relation(planned_.relation)
      .Subscribe(Relation::Audience::kVisibleRows, *this, StorageKey({}, view_.columns.size()));
}

void ViewPublisher::OnReplace(std::string_view key, const RowList& before, const RowList& after) {
  before_.Set(before.size(), before.size() > 0 ? before[0] : "");
  after_.Set(after.size(), after.size() > 0 ? after[0] : "");
  Publish(key);
}

void ViewPublisher::OnChange(const RowImage* before, const RowImage* after) {
  if (before != nullptr && !Place(*before, old_key_, false)) before = nullptr;
  if (after != nullptr && !Place(*after, new_key_, true)) after = nullptr;
  if (!planned_.key) {
    if (before != nullptr) CountKeyless(*before, false);
    if (after != nullptr) CountKeyless(*after, true);
  } else if (before != nullptr && after != nullptr && old_key_ == new_key_) {
    CountKeyed(old_key_, before, after);
  } else {
    if (before != nullptr) CountKeyed(old_key_, before, nullptr);
    if (after != nullptr) CountKeyed(new_key_, nullptr, after);
  }
}

// Works out the row's key, or counts the error that hides it.
bool ViewPublisher::Place(const RowImage& row, std::string& key, bool adding) {
  if (row.failed) {
    CountUnplaced(row.values.back(), adding);
    return false;
  }
  key.clear();
  for (const uint32_t column : storage_key_) {
    if (row.values[column].is_error()) {
      CountUnplaced(row.values[column], adding);
      return false;
    }
    AppendKey(view_.columns[column].type, row.values[column], key);
  }
  return true;
}

void ViewPublisher::CountUnplaced(Value error, bool adding) {
  GroupSpace& space = database_.cache().Space(kUnplacedErrorSpace);
  bag_.Count(space, space.At(UnplacedErrorsKey(planned_.errors)), error.bytes(), {}, adding);
  counts_.unplaced_errors += adding ? 1 : -1;
}

void ViewPublisher::CountKeyless(const RowImage& row, bool adding) {
  const std::string& key = adding ? new_key_ : old_key_;
  Group& group = rows_.At(key);
  const bool was_empty = group.empty();
  bag_.CountByContent(rows_, group, {}, row.bytes, adding);
  counts_.rows += adding ? 1 : -1;
  if (recorder_.Records(id_)) recorder_.Count(id_, row.values, adding);
  const RowView before = adding ? RowView() : row.values;
  const RowView after = adding ? row.values : RowView();
  if (was_empty != group.empty()) UpdateIndexes(key, before, after);
  if (ViewMirror* mirror = store_.mirror()) mirror->Replace(id_, before, after).OrThrow();
}

void ViewPublisher::CountKeyed(std::string_view key, const RowImage* before, const RowImage* after) {
  Group& group = rows_.At(key);
  Peek(group, before_);
  if (before != nullptr) bag_.CountByContent(rows_, group, {}, before->bytes, false);
  if (after != nullptr) bag_.CountByContent(rows_, group, {}, after->bytes, true);
  Peek(group, after_);
  Publish(key);
}

void ViewPublisher::Peek(Group& group, Shown& shown) {
  size_t rows = 0;
  std::string_view first;
  group.Scan({}, 0, [&](const Entry& entry) {
    first = entry.value;
    rows += BagEntry::Read(entry.value).copies;
    return rows < 2;
  });
  shown.Set(rows, first);
}

void ViewPublisher::Publish(std::string_view key) {
  counts_.rows += static_cast<int>(after_.has_row) - static_cast<int>(before_.has_row);
  if (before_.is_error != after_.is_error) {
    counts_.key_errors += after_.is_error ? 1 : -1;
    const std::string listed = SpaceKey(planned_.errors, key);
    (after_.is_error ? store_.Put(listed, {}) : store_.Delete(listed)).OrThrow();
  }
  if (recorder_.Records(id_)) recorder_.Replace(id_, key, before_.values, after_.values, after_.is_error);
  if (!before_.has_row && !after_.has_row) return;
  UpdateIndexes(key, before_.values, after_.values);
  if (ViewMirror* mirror = store_.mirror()) mirror->Replace(id_, before_.values, after_.values).OrThrow();
}

void ViewPublisher::UpdateIndexes(std::string_view key, RowView before, RowView after) {
  for (size_t i = 0; i < view_.indexes.size(); ++i) {
    const auto entry_of = [&](RowView row, std::string& entry) {
      entry.clear();
      if (row.empty()) return;
      entry.append(SpaceKey(planned_.indexes[i]));
      for (const auto& [column, order] : view_.indexes[i].columns)
        AppendKey(view_.columns[column].type, row[column], entry, order);
      entry.append(key);
    };
    entry_of(before, old_entry_);
    entry_of(after, new_entry_);
    if (old_entry_ == new_entry_) continue;
    if (!old_entry_.empty()) store_.Delete(old_entry_).OrThrow();
    if (!new_entry_.empty()) store_.Put(new_entry_, key).OrThrow();
  }
}

}  // namespace viewkeeper
