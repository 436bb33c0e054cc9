#include "views/expr/resolve.h"

#include <algorithm>

#include "views/expr/calls.h"
#include "views/expr/casts.h"
#include "views/expr/overloads.h"
#include "views/value/array.h"
#include "views/value/key_codec.h"

namespace viewkeeper {
namespace {

using enum TypeId;

ExprPtr MakeNode(Expr::Kind kind, Type type, std::vector<ExprPtr> args = {}) {
  return std::make_shared<const Expr>(Expr{.kind = kind, .type = std::move(type), .args = std::move(args)});
}

template <bool All>
Value Quantify(Value left, Value array, const Call& call) {
  if (array.is_null()) return {};
  Value result = Value::Bool(All);
  for (const Value element : Elements(array)) {
    const Value outcome = ApplyInner(call, left, element);
    if (outcome.is_null()) {
      result = outcome;
    } else if (outcome.is_true() != All) {
      return outcome;
    }
  }
  return result;
}

// A record is null if all its fields are, and not null if none is.
template <bool Negated>
bool TestNull(Value value, const Call& call) {
  if (value.is_null() || !call.type(0).Is(kRecord)) return value.is_null() != Negated;
  return std::ranges::all_of(ReadArray(value), [](Value field) { return field.is_null() != Negated; });
}

bool AreDistinct(Value left, Value right, const Call& call) {
  if (left.is_null() || right.is_null()) return left.is_null() != right.is_null();
  return !ApplyInner(call, left, right).is_true();
}

template <int Sign>
Value PickExtreme(const Call& call) {
  Value best;
  for (const Value value : RowView(call.args, call.size())) {
    if (!value.is_null() && (best.is_null() || Compare(call.expr.type, value, best) * Sign > 0)) best = value;
  }
  return best;
}

Value PackMembers(const Call& call) { return MakeArray({call.args, call.size()}, call.arena()); }

Value ElementAt(Value array, int64_t index) {
  for (const Value element : Elements(array)) {
    if (--index == 0) return element;
  }
  return {};
}

Value ElementsBetween(Value array, int64_t first, int64_t last, const Call& call) {
  std::vector<Value> kept;
  int64_t index = 0;
  for (const Value element : Elements(array)) {
    if (++index >= first && index <= last) kept.push_back(element);
  }
  return MakeArray(kept, call.arena());
}

ExprPtr AsIndex(const Resolver& resolver, ExprPtr index) {
  if (!CanCast(index->type, Type::Of(kInt4), CastContext::kAssignment)) {
    Throw(sqlstate::kTypeMismatch, "array subscript must have type integer");
  }
  return resolver.Cast(std::move(index), Type::Of(kInt4), CastContext::kAssignment);
}

bool IsBareNull(const Expr& expr) {
  return expr.type.Is(kUnknown) && expr.kind == Expr::Kind::kConstant && expr.constant.is_null();
}

ExprPtr SettleLiteral(const Resolver& resolver, ExprPtr value) {
  return value->type.Is(kUnknown) ? resolver.Cast(std::move(value), Type::Of(kText), CastContext::kImplicit) : value;
}

// Converts the values to their common type, and returns it.
Type Unify(const Resolver& resolver, std::string_view construct, std::vector<ExprPtr>& values) {
  Type type = resolver.CommonType(construct, values);
  for (ExprPtr& value : values) value = resolver.Cast(std::move(value), type, CastContext::kImplicit);
  return type;
}

ExprPtr Connect(const Resolver& resolver, Expr::Kind kind, std::vector<ExprPtr> args) {
  for (ExprPtr& arg : args) arg = resolver.Condition(kind == Expr::Kind::kAnd ? "AND" : "OR", std::move(arg));
  return args.size() == 1 ? args.front() : MakeNode(kind, Type::Of(kBool), std::move(args));
}

// Converts the operands of an operator, and returns it applied to slots 0 and 1.
ExprPtr BindInner(const Resolver& resolver, std::string_view name, std::vector<ExprPtr>& operands, bool over_array) {
  const Choice choice =
      ChooseOverload(name, {operands[0]->type, over_array ? operands[1]->type.Element() : operands[1]->type});
  if (over_array && choice.parameters[1].is_array) Throw(sqlstate::kNotSupported, "arrays of arrays are not supported");
  const std::string collation = DeriveCollation(resolver, operands);
  operands[0] = resolver.Cast(operands[0], choice.parameters[0], CastContext::kImplicit);
  operands[1] = resolver.Cast(operands[1], over_array ? choice.parameters[1].ArrayOf() : choice.parameters[1],
                              CastContext::kImplicit);
  return resolver.Operator(name, MakeColumn(WithCollation(choice.parameters[0], collation), 0),
                           MakeColumn(WithCollation(choice.parameters[1], collation), 1));
}

// Types share their parts, so ROW(r, r) can double one at each level of a query.
void CountFields(const TypeDetail& record, size_t& count) {
  constexpr size_t kFieldsMax = 10'000;
  count += record.fields.size();
  if (count > kFieldsMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "a row has over {} fields, with those of the rows in it", kFieldsMax)
              .WithHint("nest only the columns that are needed"));
  }
  for (const Field& field : record.fields) {
    if (field.type.detail) CountFields(*field.type.detail, count);
  }
}

}  // namespace

ExprPtr Resolver::Call(std::string_view name, std::vector<ExprPtr> args) const {
  if (args.empty() && (name == "now" || name == "transaction_timestamp" || name == "statement_timestamp")) {
    return MakeNode(Expr::Kind::kNow, Type::Of(kTimestampTz));
  }
  if (name == "age" && args.size() == 1) {
    const Type type = Type::Of(args[0]->type.Is(kTimestamp) ? kTimestamp : kTimestampTz);
    args.insert(args.begin(),
                Cast(Cast(Call("now", {}), Type::Of(kDate), CastContext::kExplicit), type, CastContext::kExplicit));
  }
  // A type's name is a cast, as in date(created_at).
  if (const TypeId type = BuiltinType(name); type != kUnsupported && args.size() == 1) {
    return Cast(args[0], Type::Of(type), CastContext::kExplicit);
  }
  BoundCall call = BindCall(*this, name, std::move(args));
  if (!call.overload->function) {
    Throw(sqlstate::kNotSupported, "{} function {} is not allowed here",
          IsAggregate(name) ? "aggregate" : "set-returning", name);
  }
  return MakeCall(*this, call.overload->function, call.results.front(), std::move(call.args));
}

std::vector<ExprPtr> Resolver::ArrangeNamed(std::string_view name, std::vector<ExprPtr> args,
                                            const std::vector<std::string>& names) const {
  // Only functions with a single overload have named parameters.
  const std::span<const Overload> overloads = FunctionTable::Get().Find(name);
  const std::vector<Parameter> parameters = overloads.empty() ? std::vector<Parameter>() : overloads.front().parameters;
  std::vector<ExprPtr> arranged(parameters.size());
  for (size_t i = 0; i < args.size(); ++i) {
    const size_t at =
        names[i].empty() ? i : std::ranges::find(parameters, names[i], &Parameter::name) - parameters.begin();
    if (at >= arranged.size() || arranged[at]) {
      Throw(MakeError(sqlstate::kUndefinedFunction, "function {} does not take these named arguments", name)
                .WithHint("pass them by position"));
    }
    arranged[at] = std::move(args[i]);
  }
  for (size_t i = 0; i < arranged.size(); ++i) {
    if (arranged[i]) continue;
    if (!parameters[i].fallback)
      Throw(sqlstate::kUndefinedFunction, "function {} needs the argument {}", name, parameters[i].name);
    arranged[i] = MakeConstant({}, Value::Bytes(*parameters[i].fallback));
  }
  return arranged;
}

ExprPtr Resolver::Operator(std::string_view name, ExprPtr left, ExprPtr right) const {
  if (!left) return Call(name, {std::move(right)});
  return Call(name, {std::move(left), std::move(right)});
}

ExprPtr Resolver::Quantified(std::string_view name, ExprPtr left, ExprPtr array, bool all) const {
  if (!array->type.is_array && !array->type.Is(kUnknown))
    Throw(sqlstate::kWrongObjectType, "op ANY/ALL (array) requires array on right side");
  std::vector<ExprPtr> args = {std::move(left), std::move(array)};
  ExprPtr inner = BindInner(*this, name, args, true);
  if (!inner->type.Is(kBool))
    Throw(sqlstate::kWrongObjectType, "op ANY/ALL (array) requires operator to yield boolean");
  Function function{fmt::format("{} {}", name, all ? "ALL" : "ANY"), false,
                    all ? KernelOf<Quantify<true>> : KernelOf<Quantify<false>>};
  return MakeApplierCall(*this, std::move(function), std::move(inner), Type::Of(kBool), std::move(args));
}

Type Resolver::CommonType(std::string_view construct, const std::vector<ExprPtr>& values) const {
  const std::vector<Type> types = TypesOf(values);
  Type common;
  for (const Type& type : types) {
    if (common.Is(kUnknown) && type.Is(kUnknown)) continue;
    const std::optional<Type> wider = PickCommonType(std::vector{common, type});
    if (!wider) {
      Throw(MakeError(sqlstate::kTypeMismatch, "{} types {} and {} cannot be matched", construct, common.Name(),
                      type.WithoutModifiers().Name())
                .WithHint("cast them to one type"));
    }
    common = *wider;
  }
  if (common.Is(kUnknown)) common = Type::Of(kText);
  for (const Type& type : types) {
    if (CanCast(type, common, CastContext::kImplicit)) continue;
    Throw(sqlstate::kCannotCast, "{} could not convert type {} to {}", construct, type.WithoutModifiers().Name(),
          common.Name());
  }
  if (!types.empty() && std::ranges::all_of(types, [&](const Type& type) {
        return type.id == common.id && type.precision == types[0].precision && type.scale == types[0].scale;
      })) {
    common = types[0];
  }
  return WithCollation(common, DeriveCollation(*this, values));
}

ExprPtr Resolver::Condition(std::string_view construct, ExprPtr value) const {
  if (!value->type.Is(kBool) && !value->type.Is(kUnknown)) {
    Throw(sqlstate::kTypeMismatch, "argument of {} must be type boolean, not type {}", construct,
          value->type.WithoutModifiers().Name());
  }
  return Cast(std::move(value), Type::Of(kBool), CastContext::kImplicit);
}

ExprPtr Resolver::And(std::vector<ExprPtr> args) const { return Connect(*this, Expr::Kind::kAnd, std::move(args)); }

ExprPtr Resolver::Or(std::vector<ExprPtr> args) const { return Connect(*this, Expr::Kind::kOr, std::move(args)); }

ExprPtr Resolver::Not(ExprPtr value) const {
  return MakeCall(*this, Function{"NOT", true, MakeKernel([](bool truth) { return !truth; })}, Type::Of(kBool),
                  {Condition("NOT", std::move(value))});
}

ExprPtr Resolver::IsNull(ExprPtr value, bool negated) const {
  Function function{negated ? "IS NOT NULL" : "IS NULL", false,
                    negated ? KernelOf<TestNull<true>> : KernelOf<TestNull<false>>};
  return MakeCall(*this, std::move(function), Type::Of(kBool), {std::move(value)});
}

ExprPtr Resolver::IsDistinct(ExprPtr left, ExprPtr right) const {
  // Against a bare NULL it needs no equality, so it works on json too.
  if (IsBareNull(*left)) std::swap(left, right);
  if (IsBareNull(*right) && !left->type.Is(kRecord)) return IsNull(std::move(left), true);
  std::vector<ExprPtr> args = {std::move(left), std::move(right)};
  ExprPtr inner = BindInner(*this, "=", args, false);
  return MakeApplierCall(*this, {"IS DISTINCT FROM", false, KernelOf<AreDistinct>}, std::move(inner), Type::Of(kBool),
                         std::move(args));
}

ExprPtr Resolver::Case(std::vector<ExprPtr> args) const {
  // ELSE comes first in PostgreSQL's choice of a type.
  std::vector<ExprPtr> results = {args.back()};
  for (size_t i = 1; i < args.size(); i += 2) results.push_back(args[i]);
  Type type = Unify(*this, "CASE", results);
  args.back() = results.front();
  for (size_t i = 1; i < args.size(); i += 2) {
    args[i - 1] = Condition("CASE/WHEN", args[i - 1]);
    args[i] = results[i / 2 + 1];
  }
  return MakeNode(Expr::Kind::kCase, std::move(type), std::move(args));
}

ExprPtr Resolver::Coalesce(std::vector<ExprPtr> args) const {
  Type type = Unify(*this, "COALESCE", args);
  return MakeNode(Expr::Kind::kCoalesce, std::move(type), std::move(args));
}

ExprPtr Resolver::NullIf(ExprPtr left, ExprPtr right) const {
  std::vector<ExprPtr> args = {std::move(left), std::move(right)};
  // PostgreSQL compares dates and timestamps without converting either, so the result keeps its type.
  const ExprPtr date = args[0]->type.Is(kDate) || args[0]->type.Is(kTimestamp) ? args[0] : nullptr;
  ExprPtr inner = BindInner(*this, "=", args, false);
  if (date) {
    args[0] = date;
    inner = Operator("=", MakeColumn(date->type, 0), MakeColumn(args[1]->type, 1));
  }
  const Kernel kernel = MakeKernel(
      [](Value a, Value b, const viewkeeper::Call& call) { return ApplyInner(call, a, b).is_true() ? Value() : a; });
  Type type = args[0]->type;
  return MakeApplierCall(*this, {"NULLIF", false, kernel}, std::move(inner), std::move(type), std::move(args));
}

ExprPtr Resolver::Extreme(std::vector<ExprPtr> args, bool greatest) const {
  Function function{greatest ? "GREATEST" : "LEAST", false,
                    greatest ? KernelOf<PickExtreme<1>> : KernelOf<PickExtreme<-1>>};
  Type type = Unify(*this, function.name, args);
  RequireOrder(type);
  return MakeCall(*this, std::move(function), std::move(type), std::move(args));
}

ExprPtr Resolver::Array(std::vector<ExprPtr> elements) const {
  if (elements.empty()) {
    Throw(MakeError("42P18", "cannot determine type of empty array").WithHint("cast it, as in ARRAY[]::integer[]"));
  }
  const Type type = Unify(*this, "ARRAY", elements);
  if (type.is_array) Throw(sqlstate::kNotSupported, "arrays of arrays are not supported");
  return MakeCall(*this, Function{"ARRAY", false, KernelOf<PackMembers>}, type.ArrayOf(), std::move(elements));
}

ExprPtr Resolver::Subscript(ExprPtr container, ExprPtr index) const {
  if (container->type.Is(kJsonb)) {
    // A subscript is a step of a path: '0' finds an element, and 0 a member.
    return Operator("#>", std::move(container),
                    Array({Cast(std::move(index), Type::Of(kText), CastContext::kAssignment)}));
  }
  if (!container->type.is_array) {
    Throw(sqlstate::kTypeMismatch, "cannot subscript type {} because it does not support subscripting",
          container->type.Name());
  }
  Type type = container->type.Element();
  return MakeCall(*this, Function{"SUBSCRIPT", true, KernelOf<ElementAt>}, std::move(type),
                  {std::move(container), AsIndex(*this, std::move(index))});
}

ExprPtr Resolver::Slice(ExprPtr array, ExprPtr first, ExprPtr last) const {
  if (!array->type.is_array) Throw(sqlstate::kTypeMismatch, "cannot take a slice of type {}", array->type.Name());
  const auto bound = [&](ExprPtr given, int64_t otherwise) {
    return given ? AsIndex(*this, std::move(given)) : MakeConstant(Type::Of(kInt4), Value::Int(otherwise));
  };
  Type type = array->type;
  return MakeCall(*this, Function{"SLICE", true, KernelOf<ElementsBetween>}, std::move(type),
                  {std::move(array), bound(std::move(first), 1), bound(std::move(last), INT32_MAX)});
}

ExprPtr Resolver::Member(ExprPtr record, std::string_view name) const {
  if (!record->type.Is(kRecord)) {
    Throw(sqlstate::kWrongObjectType, "column notation .{} applied to type {}, which is not a composite type", name,
          record->type.Name());
  }
  const std::vector<Field>& fields = record->type.detail->fields;
  const auto field = std::ranges::find(fields, name, &Field::name);
  if (field == fields.end())
    Throw(sqlstate::kUndefinedColumn, "could not identify column \"{}\" in record data type", name);
  // So that a view on one field of a whole row does not read, and store, the others.
  if (record->kind == Expr::Kind::kCall && record->function->name == "ROW") return record->args[field - fields.begin()];
  Type type = field->type;

  ExprPtr index = MakeConstant(Type::Of(kInt4), Value::Int(field - fields.begin() + 1));
  return MakeCall(*this, Function{"FIELD", true, KernelOf<ElementAt>}, std::move(type),
                  {std::move(record), std::move(index)});
}

ExprPtr Resolver::Record(std::vector<ExprPtr> fields, const std::vector<std::string>& names) const {
  TypeDetail detail;
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i] = SettleLiteral(*this, std::move(fields[i]));
    detail.fields.push_back({i < names.size() ? names[i] : fmt::format("f{}", i + 1), fields[i]->type});
  }
  size_t count = 0;
  CountFields(detail, count);
  Type type{.id = kRecord, .detail = std::make_shared<const TypeDetail>(std::move(detail))};
  return MakeCall(*this, Function{"ROW", false, KernelOf<PackMembers>}, std::move(type), std::move(fields));
}

}  // namespace viewkeeper
