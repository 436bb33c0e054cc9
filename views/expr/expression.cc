#include "views/expr/expression.h"

#include <algorithm>

#include "views/value/collation.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

// With all that Type::Name() leaves out.
std::string DescribeType(const Type& type) {
  std::string text = type.Name();
  if (!type.detail) return text;
  for (const Field& field : type.detail->fields) text += fmt::format("<{} {}>", field.name, DescribeType(field.type));
  return CollationOf(type).empty() ? text : fmt::format("{} COLLATE \"{}\"", text, CollationOf(type));
}

std::string DescribeConstant(const Expr& expr) {
  if (expr.constant.is_null()) return "NULL::" + DescribeType(expr.type);
  if (expr.type.Is(TypeId::kBool)) return expr.constant.is_true() ? "true" : "false";
  std::string text;
  AppendText(expr.type, expr.constant, Conventions(), text);
  if (expr.type.Is(TypeId::kInt4)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return expr.type == Type::Of(TypeId::kText) ? quoted + "'" : quoted + "'::" + DescribeType(expr.type);
}

}  // namespace

ExprPtr MakeConstant(Type type, Value value) {
  Expr expr{.kind = Expr::Kind::kConstant, .type = std::move(type), .constant = value};
  if (value.has_bytes()) {
    expr.constant_bytes = std::make_shared<const std::string>(value.bytes());
    expr.constant =
        value.is_error() ? Value::FailedFromBytes(*expr.constant_bytes) : Value::Bytes(*expr.constant_bytes);
  }
  return std::make_shared<const Expr>(std::move(expr));
}

ExprPtr MakeColumn(Type type, Slot slot) {
  return std::make_shared<const Expr>(Expr{.kind = Expr::Kind::kColumn, .type = std::move(type), .slot = slot});
}

bool IsKeyEquality(const Expr& expr) {
  if (expr.kind != Expr::Kind::kCall || expr.function->name != "=") return false;
  // Resolution leaves both sides with one form of key, but equality alone needs no common collation.
  const std::string_view left = CollationOf(expr.args[0]->type);
  const std::string_view right = CollationOf(expr.args[1]->type);
  return left == right || (!IsIcuCollation(left) && !IsIcuCollation(right));
}

bool SameExpr(const Expr& left, const Expr& right) {
  if (&left == &right) return true;
  if (left.kind != right.kind || left.slot != right.slot || left.type != right.type) return false;
  if (left.query != right.query || left.subplan != right.subplan) return false;
  if (left.kind == Expr::Kind::kCall && left.function->name != right.function->name) return false;
  return left.constant.IdenticalTo(right.constant) &&
         std::ranges::equal(left.args, right.args, [](const ExprPtr& a, const ExprPtr& b) { return SameExpr(*a, *b); });
}

std::string Describe(const Expr& expr, absl::FunctionRef<std::string(const Expr&)> leaf) {
  const auto list = [&](std::string_view separator) {
    std::string text = "(";
    for (const ExprPtr& arg : expr.args) text.append(text.size() > 1 ? separator : "").append(Describe(*arg, leaf));
    return text + ")";
  };
  switch (expr.kind) {
    case Expr::Kind::kConstant:
      return DescribeConstant(expr);
    case Expr::Kind::kAnd:
      return list(" AND ");
    case Expr::Kind::kOr:
      return list(" OR ");
    case Expr::Kind::kCase:
      return "CASE" + list(", ");
    case Expr::Kind::kCoalesce:
      return "COALESCE" + list(", ");
    case Expr::Kind::kNow:
      return "now()";
    case Expr::Kind::kCall:
      break;
    default:
      return leaf(expr);
  }
  const std::string& name = expr.function->name;
  if (name == "cast") return Describe(*expr.args[0], leaf) + "::" + DescribeType(expr.type);
  if (name == "assign" || name == "collate" || name == "ROW") return name + list(", ") + "::" + DescribeType(expr.type);
  if (name.starts_with("IS ") && expr.args.size() == 1)
    return fmt::format("({} {})", Describe(*expr.args[0], leaf), name);
  const bool infix = expr.args.size() == 2 && (name.starts_with("IS ") || std::isalpha(name.front()) == 0);
  return infix ? list(" " + name + " ") : name + list(", ");
}

}  // namespace viewkeeper
