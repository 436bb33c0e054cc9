#include "views/table/row_index.h"

#include <numeric>

namespace viewkeeper {
namespace {

// The key of the table's row that an entry lists, and its group if that differs.
RowRef Listed(const Entry& entry) {
  ByteReader reader(entry.value);
  const size_t key_size = std::min<size_t>(reader.Varint(), entry.key.size());
  return {.group = reader.rest(), .key = entry.key.substr(entry.key.size() - key_size)};
}

}  // namespace

RowIndex::RowIndex(GroupCache& cache, const IndexPlan& plan, Relation& relation, const Conventions& conventions)
    : plan_(plan),
      space_(cache.Space(plan.space)),
      table_(dynamic_cast<TableRows*>(&relation)),
      evaluate_(conventions) {
  std::vector<uint32_t> columns = ColumnsRead(plan);
  for (const SortKey& key : plan.order) AddColumnsRead(key.value, columns);
  if (table_ != nullptr) {
    columns.insert(columns.end(), relation.plan().group->begin(), relation.plan().group->end());
  } else {
    columns.resize(relation.plan().columns.size());
    std::iota(columns.begin(), columns.end(), 0);
  }
  using enum Relation::Audience;
  relation.Subscribe(plan.with_expired        ? kStoredRows
                     : plan.large_groups_only ? kLargeGroups
                                              : kVisibleRows,
                     *this, std::move(columns));
}

bool RowIndex::Scan(std::string_view key, std::string_view from,
                    absl::FunctionRef<bool(const RowRef&, std::string_view)> visit) {
  return space_.At(key).Scan(from, 0, [&](const Entry& entry) {
    if (table_ == nullptr) {
      const BagEntry stored = BagEntry::Read(entry.value);
      for (uint64_t copy = 0; copy < stored.copies; ++copy) {
        if (!visit(RowRef{.bytes = stored.row}, entry.key)) return false;
      }
      return true;
    }
    const RowRef listed = Listed(entry);
    const std::optional<RowRef> row = table_->Peek(listed.key, listed.group, plan_.with_expired);
    if (!row) Throw(sqlstate::kCorruption, "an index of {} lists a row that is not stored", table_->plan().name);
    return visit(*row, entry.key);
  });
}

void RowIndex::ExpectRows(std::string_view key, std::string_view from, size_t limit) {
  Group& group = space_.At(key);
  if (table_ == nullptr || !group.is_large()) return;
  group.Scan(from, 0, [&](const Entry& entry) {
    const RowRef listed = Listed(entry);
    table_->Expect(listed.key, listed.group);
    return --limit > 0;
  });
}

void RowIndex::OnChange(const RowImage* before, const RowImage* after) {
  if (before != nullptr) Count(*before, false);
  if (after != nullptr) Count(*after, true);
}

void RowIndex::Count(const RowImage& row, bool adding) {
  evaluate_.Use(row.values);
  if (row.failed || evaluate_.RulesOut(plan_.filter)) return;
  key_.clear();
  entry_key_.clear();
  const auto place = [&] {
    evaluate_.AppendKeys(plan_.key, key_);
    for (const SortKey& key : plan_.order) AppendKey(key.value->type, evaluate_(key.value), entry_key_, key.order);
  };
  if (SqlErrorOf(place)) return;
  Group& group = space_.At(key_);
  if (table_ == nullptr) {
    bag_.CountByContent(space_, group, entry_key_.append(row.group), row.bytes, adding);
  } else if (adding) {
    value_.clear();
    AppendVarint(row.key.size(), value_);
    if (table_->plan().locator != 0) value_.append(row.group);
    space_.Put(group, entry_key_.append(row.key), value_);
  } else {
    space_.Erase(group, entry_key_.append(row.key));
  }
}

}  // namespace viewkeeper
