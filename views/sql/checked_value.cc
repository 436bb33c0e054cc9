#include "views/sql/checked_value.h"

#include "views/expr/evaluate.h"

namespace viewkeeper::sql {
namespace {

Value Checked(const Expr& /*call*/, const Value* args, EvalContext& /*context*/) {
  if (args[1].is_true()) Throw("23514", "{}", args[2].bytes());
  return args[0];
}

}  // namespace

ExprPtr MakeChecked(const ExprPtr& value, ExprPtr broken, std::string_view message) {
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::kCall,
           .type = value->type,
           .args = {value, std::move(broken), MakeConstant(Type::Of(TypeId::kText), Value::Bytes(message))},
           .function = std::make_shared<const Function>(Function{"CHECKED", false, Checked})});
}

}  // namespace viewkeeper::sql
