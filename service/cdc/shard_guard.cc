#include "service/cdc/shard_guard.h"

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;

constexpr std::string_view kRouteAsPrinted = "route the tables as `viewkeeper source connector` does";
constexpr std::string_view kLogWholeRows = "give the table REPLICA IDENTITY FULL, as `viewkeeper source sql` does";

Error Misplaced(std::string message, std::string_view cure) {
  return Error{std::string(sqlstate::kBadData), std::move(message),
               fmt::format("{}, and then load the shards again from the source", cure)};
}

}  // namespace

ShardGuard::ShardGuard(ShardScope scope, std::span<const TableLayout> tables)
    : scope_(std::move(scope)), tables_(tables) {
  for (const TableLayout& table : tables) routed_.push_back(scope_.sharding->Find(table.QualifiedName()));
  for (const Type& type : scope_.sharding->root_key)
    types_.push_back(type.IsInteger() ? type : Type::Of(TypeId::kText));
}

void ShardGuard::CheckPlace(const Record& record, const SourceEvent& event, uint32_t table) {
  const RoutedTable* routed = routed_[table];
  const std::string& root = scope_.sharding->tables[0].name;
  if (routed == nullptr) {
    if (record.topic != scope_.topic) return;
    Throw(Misplaced(fmt::format("every shard needs all of {}, but its change is in the topic that they divide",
                                tables_[table].QualifiedName()),
                    fmt::format("declare the foreign keys that lead from it to {}, or {}", root, kRouteAsPrinted)));
  }
  if (record.topic != scope_.topic) {
    Throw(Misplaced(
        fmt::format("a change of {} is outside {}, the topic that the shards divide", routed->name, scope_.topic),
        fmt::format("check --shard-topic, or {}", kRouteAsPrinted)));
  }
  const JsonNode* row = event.header.op == Op::kDelete ? event.before : event.after;
  if (row == nullptr) return;
  const std::optional<int32_t> right = PartitionOf(*row, *routed);
  if (!right) {
    if (event.header.op != Op::kDelete) RefuseShownOrphan(*routed);
  } else if (*right != scope_.partition) {
    Throw(Misplaced(fmt::format("the record is in the wrong partition: this row of {} belongs in partition {} of {}",
                                routed->name, *right, scope_.partitions),
                    fmt::format("{} with --partitions {}", kRouteAsPrinted, scope_.partitions)));
  }
  if (event.header.op != Op::kUpdate) return;
  // Debezium then makes up the root's key in a delete too, which so goes to the wrong partition unnoticed.
  if (event.before == nullptr)
    Throw(Misplaced(fmt::format("an update of {} lacks the old row, which shows whether it has moved", routed->name),
                    kLogWholeRows));
  if (const std::optional<int32_t> old = PartitionOf(*event.before, *routed); old && old != scope_.partition) {
    Throw(
        Misplaced(fmt::format("a row of {} has moved here from partition {}, which got no delete", routed->name, *old),
                  fmt::format("{}, with the key of {} in message.key.columns", kRouteAsPrinted, root)));
  }
}

std::optional<int32_t> ShardGuard::PartitionOf(const JsonNode& image, const RoutedTable& table) {
  key_.clear();
  for (const std::string& column : table.columns) {
    const JsonNode* node = image.Find(column);
    if (node != nullptr && node->is_null()) return std::nullopt;
    if (node == nullptr || (types_[key_.size()].IsInteger() ? !node->integer() : !node->is_string())) {
      Throw(Misplaced(fmt::format("the event lacks a usable column {} of {}, which routes it", column, table.name),
                      kLogWholeRows));
    }
    key_.push_back(node->is_string() ? Value::Bytes(node->text()) : Value::Int(*node->integer()));
  }
  return PartitionOfRoot(types_, key_, scope_.partitions);
}

bool ShardGuard::ReadHeartbeat(const SourceEvent& event, ChangeBatch& batch) const {
  const JsonNode* name = event.after != nullptr ? event.after->Find(kTruncatedColumn) : nullptr;
  if (name == nullptr) return false;
  if (event.header.op != Op::kInsert || !name->is_string()) return true;
  ChangeHeader truncate = event.header;
  truncate.op = Op::kTruncate;
  for (uint32_t table = 0; table < routed_.size(); ++table) {
    if (routed_[table] != nullptr && routed_[table]->name == name->text()) batch.Add(truncate, table, {});
  }
  return true;
}

}  // namespace viewkeeper
