#include "views/sql/json_path_cast.h"

#include "views/sql/declarations.h"

namespace viewkeeper::sql {

const Node& WithoutPathCast(std::string_view callee, const Node& argument) {
  const bool takes_path = callee == "@?" || callee == "@@" || callee.starts_with("jsonb_path_");
  if (!takes_path || argument.node_case != PG_NODE(TYPE_CAST)) return argument;
  const PgQuery__TypeName& type = *argument.type_cast->type_name;
  const Name name = Name::Of(PG_LIST(type, names));
  const bool is_path = name.MayBeBuiltin() && name.name == "jsonpath" && type.n_array_bounds == 0;
  return is_path ? *argument.type_cast->arg : argument;
}

}  // namespace viewkeeper::sql
