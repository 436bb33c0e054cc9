#include "views/sql/accessors.h"

#include <vector>

#include "views/expr/evaluate.h"
#include "views/value/array.h"

namespace viewkeeper::sql {
namespace {

Value Member(const Expr& /*call*/, const Value* args, EvalContext& /*context*/) {
  int64_t index = args[1].as_int();
  for (const Value field : Elements(args[0])) {
    if (index-- == 0) return field;
  }
  return {};
}

Value Slice(const Expr& /*call*/, const Value* args, EvalContext& context) {
  std::vector<Value> kept;
  int64_t index = 0;
  for (const Value element : Elements(args[0])) {
    ++index;
    if (index >= args[1].as_int() && index <= args[2].as_int()) kept.push_back(element);
  }
  return MakeArray(kept, context.arena);
}

Value Checked(const Expr& /*call*/, const Value* args, EvalContext& /*context*/) {
  if (args[1].is_true()) Throw("23514", "{}", args[2].bytes());
  return args[0];
}

ExprPtr Apply(Function function, Type type, std::vector<ExprPtr> args) {
  return std::make_shared<const Expr>(Expr{.kind = Expr::Kind::kCall,
                                           .type = std::move(type),
                                           .args = std::move(args),
                                           .function = std::make_shared<const Function>(std::move(function))});
}

}  // namespace

ExprPtr MakeField(const ExprPtr& record, size_t index) {
  // So that a view on one field of a whole row does not read, and store, the others.
  if (record->kind == Expr::Kind::kCall && record->function->name == "ROW") return record->args[index];
  return Apply({"FIELD", true, Member}, record->type.detail->fields[index].type,
               {record, MakeConstant(Type::Of(TypeId::kInt8), Value::Int(static_cast<int64_t>(index)))});
}

ExprPtr MakeSlice(const ExprPtr& array, ExprPtr first, ExprPtr last) {
  return Apply({"SLICE", true, Slice}, array->type, {array, std::move(first), std::move(last)});
}

ExprPtr MakeChecked(const ExprPtr& value, ExprPtr broken, std::string_view message) {
  return Apply({"CHECKED", false, Checked}, value->type,
               {value, std::move(broken), MakeConstant(Type::Of(TypeId::kText), Value::Bytes(message))});
}

}  // namespace viewkeeper::sql
