#include "views/expr/calls.h"

#include <algorithm>

#include "views/base/arena_limit.h"
#include "views/base/interruption.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kCollate = "collate";

bool HasExplicitCollation(const Expr& expr) {
  if (!IsTextual(expr.type.id)) return false;
  if (expr.kind == Expr::Kind::kCall && expr.function->name == kCollate) return true;
  return std::ranges::any_of(expr.args, [](const ExprPtr& arg) { return HasExplicitCollation(*arg); });
}

size_t BytesOf(const std::vector<ExprPtr>& constants) {
  size_t bytes = 0;
  for (const ExprPtr& arg : constants) bytes += sizeof(Value) + arg->constant.byte_count();
  return bytes;
}

// A plan that held such constants, as from repeat(), could be far larger than its text.
bool IsFarLarger(Value result, const std::vector<ExprPtr>& args) {
  constexpr size_t kGrowthBytesMax = 1024;
  return result.has_bytes() && result.bytes().size() > kGrowthBytesMax + BytesOf(args);
}

// Gives up on a call that takes much memory or time. It is then left to the rows that reach it, under their limits.
Value EvaluateCheaply(const Expr& call, EvalContext& context) {
  constexpr size_t kBytesMin = 1 << 20;
  constexpr size_t kBytesForEachOfTheArguments = 32;
  constexpr int kChecksMax = 16;
  const ArenaLimit limit(kBytesMin + kBytesForEachOfTheArguments * BytesOf(call.args));
  int checks = 0;
  const auto give_up = [&] {
    if (++checks > kChecksMax) Throw(sqlstate::kLimitExceeded, "the call is too dear to compute in advance");
  };
  const Interruption interruption(give_up);
  return Evaluate(call, context);
}

}  // namespace

ExprPtr MakeCall(const Resolver& resolver, std::shared_ptr<const Function> function, Type type,
                 std::vector<ExprPtr> args) {
  ExprPtr call = std::make_shared<const Expr>(Expr{
      .kind = Expr::Kind::kCall, .type = std::move(type), .args = std::move(args), .function = std::move(function)});
  const auto is_constant = [](const ExprPtr& arg) { return arg->kind == Expr::Kind::kConstant; };
  if (call->function->name == kCollate || !std::ranges::all_of(call->args, is_constant)) return call;
  Arena arena;
  EvalContext context{arena, resolver.conventions()};
  const Result<Value> value = Catch([&] { return EvaluateCheaply(*call, context); });
  if (value.ok()) return IsFarLarger(*value, call->args) ? call : MakeConstant(call->type, *value);
  if (value.error().sqlstate == sqlstate::kNotSupported) Throw(value.error());
  return call;
}

ExprPtr MakeCall(const Resolver& resolver, Function function, Type type, std::vector<ExprPtr> args) {
  return MakeCall(resolver, std::make_shared<const Function>(std::move(function)), std::move(type), std::move(args));
}

ExprPtr MakeApplierCall(const Resolver& resolver, Function function, ExprPtr inner, Type type,
                        std::vector<ExprPtr> args) {
  return MakeCall(resolver, std::make_shared<const Applier>(Applier{std::move(function), std::move(inner)}),
                  std::move(type), std::move(args));
}

Value ApplyInner(const Call& call, Value first, Value second) {
  Value frame[] = {first, second};
  EvalContext context{call.arena(), call.context.conventions, frame};
  return Evaluate(*static_cast<const Applier&>(*call.expr.function).inner, context);
}

Value Unchanged(const Expr&, const Value* args, EvalContext&) { return args[0]; }

bool SameBaseType(const Type& left, const Type& right) {
  if (left.id != right.id || left.is_array != right.is_array) return false;
  if (left.id == TypeId::kEnum || left.id == TypeId::kUnsupported)
    return left.Element().Name() == right.Element().Name();
  if (left.id != TypeId::kRecord) return true;
  return left.detail && right.detail &&
         std::ranges::equal(left.detail->fields, right.detail->fields, SameBaseType, &Field::type, &Field::type);
}

std::string DeriveCollation(const Resolver& resolver, std::span<const ExprPtr> args) {
  const std::string& locale = resolver.conventions().locale();
  std::optional<std::string_view> named;
  std::string_view implied = locale;
  for (const ExprPtr& arg : args) {
    const std::string_view collation = CollationOf(arg->type);
    if (HasExplicitCollation(*arg)) {
      if (named && *named != collation) {
        Throw("42P21", "collation mismatch between explicit collations \"{}\" and \"{}\"", *named, collation);
      }
      named = collation;
    } else if (implied == locale && !collation.empty()) {
      implied = collation;
    }
  }
  return std::string(named.value_or(implied));
}

Type WithCollation(Type type, std::string_view collation) {
  if (!IsTextual(type.id) || CollationOf(type) == collation) return type;
  type.detail =
      collation.empty() ? nullptr : std::make_shared<const TypeDetail>(TypeDetail{.collation = std::string(collation)});
  return type;
}

ExprPtr WithCollation(const Resolver& resolver, ExprPtr value, std::string_view collation) {
  Type type = WithCollation(value->type, collation);
  if (type == value->type) return value;
  return MakeCall(resolver, Function{"cast", true, Unchanged}, std::move(type), {std::move(value)});
}

Type Resolver::Collated(Type type, std::string_view name) const {
  if (name == "default") return WithCollation(std::move(type), conventions_.locale());
  if (!IsTextual(type.id)) Throw(sqlstate::kTypeMismatch, "collations are not supported by type {}", type.Name());
  const std::string collation = FindCollation(name);
  return WithCollation(std::move(type),
                       collation.empty() && !conventions_.locale().empty() ? kNamedUnicodeCollation : collation);
}

ExprPtr Resolver::Collate(ExprPtr value, std::string_view name) const {
  if (value->type.Is(TypeId::kUnknown)) value = Cast(value, Type::Of(TypeId::kText), CastContext::kImplicit);
  Type type = Collated(value->type, name);
  return MakeCall(*this, Function{std::string(kCollate), true, Unchanged}, std::move(type), {std::move(value)});
}

}  // namespace viewkeeper
