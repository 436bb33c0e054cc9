#pragma once

#include <pg_query/pg_query.pb-c.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Short spellings for libpg_query's parse tree. This folder uses only what versions 15, 16 and 17 spell alike; a node
// that a later version adds is refused by name, like any other that the binder does not know.

// A repeated field as a span.
#define PG_LIST(message, field) ::viewkeeper::sql::Nodes((message).field, (message).n_##field)
#define PG_NODE(kind) PG_QUERY__NODE__NODE_##kind
#define PG_ENUM(type, value) PG_QUERY__##type##__##value

namespace viewkeeper::sql {

using Node = PgQuery__Node;
using Nodes = std::span<Node* const>;

// The texts of a list of String nodes.
std::vector<std::string> Strings(Nodes nodes);

// The items of a List node; none for an empty node.
Nodes Items(const Node* list);

// The argument of the DefElem called `name`, or null.
const Node* FindOption(Nodes options, std::string_view name);

// The text of a node that holds one word or quoted string in any of the grammar's forms; otherwise empty.
std::string WordOf(const Node* node);

// The byte offset of the node's own token in its statement, or -1 for a kind that records none.
int LocationOf(const Node& node);

// Whether two parts of parse trees say the same, wherever they stand.
bool SameSyntax(const ProtobufCMessage& left, const ProtobufCMessage& right);

// The parser's name for the node's kind, such as "XmlExpr".
std::string_view KindName(const Node& node);

// Such as "current_date" or "session_user".
std::string ValueFunctionName(PgQuery__SQLValueFunctionOp op);

// The name that PostgreSQL gives a select-list item without an alias.
std::string DefaultColumnName(const Node& node);

}  // namespace viewkeeper::sql
