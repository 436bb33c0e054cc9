#include "service/cdc/shard_scope.h"

#include <absl/strings/str_join.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

// Java's hashCode() of the Integer, Long or String that Debezium holds the value in.
uint32_t JavaHash(const Type& type, Value value) {
  if (type.IsInteger()) {
    const auto bits = static_cast<uint64_t>(value.as_int());
    return static_cast<uint32_t>(type.Is(TypeId::kInt8) ? bits ^ bits >> 32 : bits);
  }
  static const Conventions kAnyConventions;
  std::string text;
  AppendText(type, value, kAnyConventions, text);
  const icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
  uint32_t hash = 0;
  for (int32_t i = 0; i < units.length(); ++i) hash = hash * 31 + units[i];
  return hash;
}

}  // namespace

int32_t PartitionOfRoot(const std::vector<Type>& types, RowView key, int32_t partitions) {
  uint32_t sum = 0;
  for (size_t i = 0; i < types.size(); ++i) sum += JavaHash(types[i], key[i]);
  // The sign is cleared, and the greatest number that is left counts as 0.
  return static_cast<int32_t>(sum & INT32_MAX) % INT32_MAX % partitions;
}

ShardRowFilter::ShardRowFilter(const ShardScope& scope, const TableLayout& table)
    : scope_(&scope), routed_(scope.sharding->Find(table.QualifiedName())) {
  if (routed_ == nullptr) return;
  for (const std::string& name : routed_->columns) {
    const auto column = std::ranges::find(table.columns, name, &Field::name);
    if (column == table.columns.end())
      Throw(sqlstate::kWrongState, "the store lacks column {} of {}, which routes its rows", name, routed_->name);
    columns_.push_back(static_cast<uint32_t>(column - table.columns.begin()));
  }
}

bool ShardRowFilter::Keeps(RowView row) {
  if (routed_ == nullptr) return true;
  key_.clear();
  for (const uint32_t column : columns_) key_.push_back(row[column]);
  if (std::ranges::none_of(key_, &Value::is_null))
    return PartitionOfRoot(scope_->sharding->root_key, key_, scope_->partitions) == scope_->partition;
  RefuseShownOrphan(*routed_);
  return false;
}

void RefuseShownOrphan(const RoutedTable& table) {
  if (!table.shows_orphans) return;
  Throw(MakeError(sqlstate::kBadData, "a row of {} has a NULL in ({}), so it belongs to no shard, but a view shows it",
                  table.name, absl::StrJoin(table.columns, ", "))
            .WithHint("join the views of this table to the root, which leaves such rows out"));
}

}  // namespace viewkeeper
