#include "views/engine/table_mapping.h"

#include <algorithm>

#include "views/base/check.h"
#include "views/value/collation.h"
#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

bool IsVaryingText(const Type& type) { return type.id == TypeId::kText || type.id == TypeId::kVarchar; }

// Whether ALTER COLUMN TYPE leaves each value of `from` as it is held.
bool HoldsValuesOf(const Type& to, const Type& from) {
  if (to.is_array != from.is_array) return false;
  if (to.Element().IsInteger() && from.Element().IsInteger()) return to.id >= from.id;
  const bool is_as_wide = to.precision < 0 || (from.precision >= 0 && to.precision >= from.precision);
  if (IsVaryingText(to) && IsVaryingText(from)) return is_as_wide;
  if (to.id != from.id) return false;
  switch (to.id) {
    case TypeId::kNumeric:
      return is_as_wide && (to.precision < 0 || to.scale == from.scale);
    case TypeId::kEnum:
      return std::ranges::mismatch(from.detail->labels, to.detail->labels).in1 == from.detail->labels.end();
    case TypeId::kBpchar:
    case TypeId::kCitext:
      return to.precision == from.precision;
    default:
      return to == from;
  }
}

bool SortsAlike(const Type& left, const Type& right) {
  const std::string_view one = CollationOf(left);
  const std::string_view other = CollationOf(right);
  return one == other || (!IsIcuCollation(one) && !IsIcuCollation(other));
}

}  // namespace

std::optional<TableMapping> TableMapping::Find(std::span<const TableLayout> from, const TableLayout& to) {
  const auto old = std::ranges::find(from, to.QualifiedName(), &TableLayout::QualifiedName);
  if (old == from.end()) return std::nullopt;
  TableMapping mapping{.source = static_cast<uint32_t>(old - from.begin()),
                       .keeps_columns = old->columns.size() == to.columns.size(),
                       .reads_events_alike = std::ranges::is_permutation(old->partitions, to.partitions)};
  for (const Field& column : to.columns) {
    const auto found = std::ranges::find(old->columns, column.name, &Field::name);
    const bool can_be_had = found != old->columns.end() && HoldsValuesOf(column.type, found->type);
    const auto position = static_cast<uint32_t>(found - old->columns.begin());
    mapping.keeps_columns &= can_be_had && position == mapping.columns.size();
    mapping.reads_events_alike &= can_be_had && HoldsValuesOf(found->type, column.type);
    mapping.columns.push_back(can_be_had ? std::optional(position) : std::nullopt);
  }
  const auto gives_same_key = [&](uint32_t column, uint32_t old_column) {
    return mapping.columns[column] == old_column && SortsAlike(to.columns[column].type, old->columns[old_column].type);
  };
  mapping.keeps_group = std::ranges::equal(to.group, old->group, gives_same_key);
  return std::ranges::equal(to.key, old->key, gives_same_key) ? std::optional(mapping) : std::nullopt;
}

bool TableMapping::MapRow(std::string_view row, Value missing, std::string& out) const {
  thread_local std::vector<Value> values;
  DecodeRow(row, values);
  out.clear();
  bool has_placeholder = false;
  for (const std::optional<uint32_t>& column : columns) {
    if (column && *column >= values.size()) Throw(sqlstate::kCorruption, "a stored row has the wrong width");
    const Value value = column ? values[*column] : missing;
    has_placeholder |= value.kind() == Value::Kind::kUnchanged;
    AppendValue(value, out);
  }
  return has_placeholder;
}

void TableMapping::MapOrigins(std::vector<Inherited>& origins) const {
  for (Inherited& origin : origins)
    origin.column = static_cast<uint32_t>(std::ranges::find(columns, std::optional(origin.column)) - columns.begin());
  std::erase_if(origins, [&](const Inherited& origin) { return origin.column == columns.size(); });
}

Value UnknownValue() {
  static Arena arena;
  static const Value kUnknown =
      Value::Failed(MakeError(sqlstate::kWrongState, "the column was never stored, and awaits a bootstrap"), arena);
  return kUnknown;
}

BatchAdapter::BatchAdapter(std::span<const TableLayout> from, std::span<const TableLayout> to)
    : from_(from), targets_(from.size(), ChangeBatch::kNoTable), is_needless_(from.size() == to.size()), adapted_(to) {
  for (const TableLayout& table : to) {
    const std::optional<TableMapping> mapping = TableMapping::Find(from, table);
    CHECK(mapping && std::ranges::count(mapping->columns, std::optional<uint32_t>()) == 0,
          "changes were decoded without all that is stored of {}", table.name);
    is_needless_ &= mapping->keeps_columns && mapping->keeps_group;
    targets_[mapping->source] = static_cast<uint32_t>(mappings_.size());
    mappings_.push_back(*mapping);
  }
}

const ChangeBatch& BatchAdapter::Adapt(const ChangeBatch& batch) {
  if (is_needless_) return batch;
  adapted_.Clear();
  for (const Origin& origin : batch.origins())
    adapted_.AddOrigin(origin.topic, origin.partition, origin.connector, origin.run);
  for (ChangeBatch::Change change : batch.changes()) {
    if (change.table != ChangeBatch::kNoTable) change.table = targets_[change.table];
    if (change.table == ChangeBatch::kNoTable) {
      adapted_.AddPassedOver(change.header);
      continue;
    }
    const TableMapping& mapping = mappings_[change.table];
    if (!mapping.keeps_group) change.group = {};
    if (!mapping.keeps_columns && !change.row.empty()) {
      change.has_placeholder = mapping.MapRow(change.row, UnknownValue(), row_);
      change.row = row_;
    }
    adapted_.AddEncoded(change);
  }
  return adapted_;
}

}  // namespace viewkeeper
