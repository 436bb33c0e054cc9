#include "views/sql/table_mentions.h"

#include <algorithm>
#include <set>

#include "views/sql/message_field.h"
#include "views/sql/statement.h"

namespace viewkeeper {
namespace {

using sql::FieldAt;

struct Found {
  std::vector<TableMention> mentions;
  std::set<std::string> common_tables;
};

// Follows protobuf's own description of each node, and so reaches every kind of clause.
void Search(const ProtobufCMessage& message, Found& found) {
  if (message.descriptor == &pg_query__range_var__descriptor) {
    const auto table = FieldAt<PgQuery__RangeVar>(message, 0);
    found.mentions.push_back({static_cast<size_t>(table.location), table.schemaname, table.relname,
                              table.alias != nullptr ? table.alias->aliasname : ""});
  }
  if (message.descriptor == &pg_query__common_table_expr__descriptor) {
    found.common_tables.insert(FieldAt<PgQuery__CommonTableExpr>(message, 0).ctename);
  }
  for (const ProtobufCFieldDescriptor& field : std::span(message.descriptor->fields, message.descriptor->n_fields)) {
    const bool is_unchosen = (field.flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0 &&
                             FieldAt<uint32_t>(message, field.quantifier_offset) != field.id;
    if (field.type != PROTOBUF_C_TYPE_MESSAGE || is_unchosen) continue;
    const auto* single = FieldAt<const ProtobufCMessage*>(message, field.offset);
    const std::span<const ProtobufCMessage* const> children =
        field.label == PROTOBUF_C_LABEL_REPEATED ? std::span(FieldAt<const ProtobufCMessage**>(message, field.offset),
                                                             FieldAt<size_t>(message, field.quantifier_offset))
                                                 : std::span(&single, 1);
    for (const ProtobufCMessage* child : children) {
      if (child != nullptr) Search(*child, found);
    }
  }
}

}  // namespace

Result<std::vector<TableMention>> FindTableMentions(const std::string& select) {
  Found found;
  RETURN_IF_ERROR(sql::RunOnParserStack([&] { Search(sql::Statement({.text = select}).root().base, found); }));
  std::erase_if(found.mentions, [&](const TableMention& mention) {
    return mention.schema.empty() && found.common_tables.contains(mention.name);
  });
  std::ranges::sort(found.mentions, {}, &TableMention::offset);
  return std::move(found.mentions);
}

}  // namespace viewkeeper
