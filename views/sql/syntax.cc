#include "views/sql/syntax.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>
#include <tuple>

#include "views/sql/message_field.h"

namespace viewkeeper::sql {
namespace {

const ProtobufCMessage* Payload(const Node& node) {
  // The members of the union all point to messages, and each message begins with its descriptor.
  return node.node_case == PG_QUERY__NODE__NODE__NOT_SET ? nullptr : &node.alias->base;
}

std::optional<std::string> LastString(Nodes nodes) {
  for (size_t i = nodes.size(); i-- > 0;) {
    if (nodes[i]->node_case == PG_NODE(STRING)) return nodes[i]->string->sval;
  }
  return std::nullopt;
}

std::optional<std::string> SubqueryName(const PgQuery__SubLink& link) {
  if (link.sub_link_type == PG_ENUM(SUB_LINK_TYPE, EXISTS_SUBLINK)) return "exists";
  if (link.sub_link_type == PG_ENUM(SUB_LINK_TYPE, ARRAY_SUBLINK)) return "array";
  if (link.sub_link_type != PG_ENUM(SUB_LINK_TYPE, EXPR_SUBLINK)) return std::nullopt;
  const PgQuery__SelectStmt* select = link.subselect->select_stmt;
  while (select->larg != nullptr) select = select->larg;
  if (select->n_target_list == 0) return "column1";
  const PgQuery__ResTarget& first = *select->target_list[0]->res_target;
  return *first.name != '\0' ? first.name : DefaultColumnName(*first.val);
}

// With `firm_only`, leaves out the names of casts and CASE, which give way to any other.
std::optional<std::string> NameOf(const Node& node, bool firm_only) {
  switch (node.node_case) {
    case PG_NODE(COLUMN_REF):
      return LastString(PG_LIST(*node.column_ref, fields));
    case PG_NODE(A_INDIRECTION):
      if (auto field = LastString(PG_LIST(*node.a_indirection, indirection))) return field;
      return NameOf(*node.a_indirection->arg, firm_only);
    case PG_NODE(FUNC_CALL):
      return LastString(PG_LIST(*node.func_call, funcname));
    case PG_NODE(A_EXPR):
      if (node.a_expr->kind == PG_ENUM(A__EXPR__KIND, AEXPR_NULLIF)) return "nullif";
      return std::nullopt;
    case PG_NODE(TYPE_CAST):
      if (auto inner = NameOf(*node.type_cast->arg, true); inner || firm_only) return inner;
      return LastString(PG_LIST(*node.type_cast->type_name, names));
    case PG_NODE(CASE_EXPR):
      if (node.case_expr->defresult != nullptr) {
        if (auto inner = NameOf(*node.case_expr->defresult, true)) return inner;
      }
      return firm_only ? std::nullopt : std::optional<std::string>("case");
    case PG_NODE(COLLATE_CLAUSE):
      return NameOf(*node.collate_clause->arg, firm_only);
    case PG_NODE(SUB_LINK):
      return SubqueryName(*node.sub_link);
    case PG_NODE(GROUPING_FUNC):
      return "grouping";
    case PG_NODE(A_ARRAY_EXPR):
      return "array";
    case PG_NODE(ROW_EXPR):
      return "row";
    case PG_NODE(COALESCE_EXPR):
      return "coalesce";
    case PG_NODE(MIN_MAX_EXPR):
      return node.min_max_expr->op == PG_ENUM(MIN_MAX_OP, IS_GREATEST) ? "greatest" : "least";
    case PG_NODE(SQLVALUE_FUNCTION):
      return ValueFunctionName(node.sqlvalue_function->op);
    default:
      return std::nullopt;
  }
}

bool SameIfSet(const ProtobufCMessage* left, const ProtobufCMessage* right) {
  return left != nullptr && right != nullptr ? SameSyntax(*left, *right) : left == right;
}

bool SameField(const ProtobufCFieldDescriptor& field, const ProtobufCMessage& left, const ProtobufCMessage& right) {
  const auto both = [&]<typename T>(T /*type*/, size_t offset) {
    return std::pair(FieldAt<T>(left, offset), FieldAt<T>(right, offset));
  };
  if ((field.flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0) {
    const auto [left_case, right_case] = both(uint32_t{}, field.quantifier_offset);
    if (left_case != field.id || right_case != field.id) return left_case == right_case;
  }
  if (field.label == PROTOBUF_C_LABEL_REPEATED) {
    const auto [left_count, right_count] = both(size_t{}, field.quantifier_offset);
    const auto [left_items, right_items] = both(static_cast<const ProtobufCMessage* const*>(nullptr), field.offset);
    // Only the trees of later phases hold lists of numbers.
    if (field.type != PROTOBUF_C_TYPE_MESSAGE) return left_count == 0 && right_count == 0;
    return std::ranges::equal(std::span(left_items, left_count), std::span(right_items, right_count), SameIfSet);
  }
  switch (field.type) {
    case PROTOBUF_C_TYPE_MESSAGE:
      return std::apply(SameIfSet, both(static_cast<const ProtobufCMessage*>(nullptr), field.offset));
    case PROTOBUF_C_TYPE_STRING:
      return std::apply(std::strcmp, both("", field.offset)) == 0;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_DOUBLE:
      return std::apply(std::equal_to(), both(uint64_t{}, field.offset));
    default:
      return std::string_view(field.name) == "location" || std::apply(std::equal_to(), both(uint32_t{}, field.offset));
  }
}

}  // namespace

bool SameSyntax(const ProtobufCMessage& left, const ProtobufCMessage& right) {
  if (left.descriptor != right.descriptor) return false;
  if (left.descriptor == &pg_query__node__descriptor)
    return SameIfSet(Payload(reinterpret_cast<const Node&>(left)), Payload(reinterpret_cast<const Node&>(right)));
  return std::ranges::all_of(std::span(left.descriptor->fields, left.descriptor->n_fields),
                             [&](const ProtobufCFieldDescriptor& field) { return SameField(field, left, right); });
}

std::string ValueFunctionName(PgQuery__SQLValueFunctionOp op) {
  switch (op) {
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_DATE):
      return "current_date";
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_LOCALTIME):
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_LOCALTIME_N):
      return "localtime";
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_LOCALTIMESTAMP):
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_LOCALTIMESTAMP_N):
      return "localtimestamp";
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_ROLE):
      return "current_role";
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_USER):
      return "current_user";
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_USER):
      return "user";
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_SESSION_USER):
      return "session_user";
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_CATALOG):
      return "current_catalog";
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_SCHEMA):
      return "current_schema";
    default:
      return "current_timestamp";
  }
}

std::vector<std::string> Strings(Nodes nodes) {
  std::vector<std::string> texts;
  for (const Node* node : nodes) texts.push_back(WordOf(node));
  return texts;
}

Nodes Items(const Node* list) {
  return list != nullptr && list->node_case == PG_NODE(LIST) ? PG_LIST(*list->list, items) : Nodes();
}

const Node* FindOption(Nodes options, std::string_view name) {
  for (const Node* option : options) {
    if (option->node_case == PG_NODE(DEF_ELEM) && option->def_elem->defname == name) return option->def_elem->arg;
  }
  return nullptr;
}

std::string WordOf(const Node* node) {
  if (node == nullptr) return {};
  switch (node->node_case) {
    case PG_NODE(STRING):
      return node->string->sval;
    case PG_NODE(BOOLEAN):
      return node->boolean->boolval ? "true" : "false";
    case PG_NODE(TYPE_NAME):
      return LastString(PG_LIST(*node->type_name, names)).value_or("");
    case PG_NODE(A_CONST):
      return node->a_const->val_case == PG_QUERY__A__CONST__VAL_SVAL ? node->a_const->sval->sval : "";
    default:
      return {};
  }
}

int LocationOf(const Node& node) {
  const ProtobufCMessage* message = Payload(node);
  if (message == nullptr) return -1;
  for (const ProtobufCFieldDescriptor& field : std::span(message->descriptor->fields, message->descriptor->n_fields)) {
    if (std::string_view(field.name) != "location") continue;
    int32_t location = 0;
    std::memcpy(&location, reinterpret_cast<const char*>(message) + field.offset, sizeof(location));
    return location;
  }
  return -1;
}

std::string_view KindName(const Node& node) {
  const ProtobufCMessage* message = Payload(node);
  return message == nullptr ? "nothing" : message->descriptor->short_name;
}

std::string DefaultColumnName(const Node& node) { return NameOf(node, false).value_or("?column?"); }

}  // namespace viewkeeper::sql
