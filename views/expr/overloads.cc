#include "views/expr/overloads.h"

#include <algorithm>

#include "views/expr/calls.h"
#include "views/expr/casts.h"

namespace viewkeeper {
namespace {

using enum TypeId;
using Kind = Parameter::Kind;
using Candidates = std::vector<const Overload*>;

constexpr size_t kArgumentsMax = 100;  // As in PostgreSQL.

enum class Category : uint8_t {
  kArray,
  kBoolean,
  kDatetime,
  kEnum,
  kNetwork,
  kNumber,
  kPseudo,
  kString,
  kTimespan,
  kUser
};

Category CategoryOf(const Type& type) {
  if (type.is_array) return Category::kArray;
  if (IsTextual(type.id)) return Category::kString;
  if (type.id >= kInt2 && type.id <= kNumeric) return Category::kNumber;
  if (type.id >= kDate && type.id <= kTimestampTz) return Category::kDatetime;
  switch (type.id) {
    case kBool:
      return Category::kBoolean;
    case kInterval:
      return Category::kTimespan;
    case kInet:
      return Category::kNetwork;
    case kEnum:
      return Category::kEnum;
    case kUnknown:  // The type of a parameter that is not exact.
    case kRecord:
      return Category::kPseudo;
    default:
      return Category::kUser;
  }
}

bool IsPreferred(const Type& type) {
  return type.Is(kFloat8) || type.Is(kText) || type.Is(kTimestampTz) || type.Is(kInterval);
}
bool IsUnknown(const Type& type) { return type.Is(kUnknown); }
bool IsImplicit(const Type& from, const Type& to) { return CanCast(from, to, CastContext::kImplicit); }

const Parameter& ParameterAt(const Overload& overload, size_t index) {
  return overload.parameters[std::min(index, overload.parameters.size() - 1)];
}

bool IsExact(const Parameter& parameter, const Type& arg) {
  return parameter.kind == Kind::kExact && SameBaseType(parameter.type, arg);
}

// What the polymorphic parameters stand for in one call.
struct Bindings {
  Type element;  // Unknown if no argument settles it.
  Type compatible;
};

// Empty if the overload cannot take the arguments.
std::optional<Bindings> Match(const Overload& overload, const std::vector<Type>& args) {
  const size_t count = overload.parameters.size();
  if (args.size() > count ? !overload.variadic : args.size() < count && !overload.parameters[args.size()].fallback) {
    return std::nullopt;
  }
  Bindings bindings;
  std::vector<Type> compatible;
  for (size_t i = 0; i < args.size(); ++i) {
    const Parameter& parameter = ParameterAt(overload, i);
    const Kind kind = parameter.kind;
    const Type& arg = args[i];
    if (kind == Kind::kEnum && !arg.Is(kEnum) &&
        std::ranges::none_of(args, [](const Type& t) { return t.Is(kEnum); })) {
      return std::nullopt;
    }
    if (IsUnknown(arg) || kind == Kind::kAny) continue;
    if (kind == Kind::kExact) {
      if (!IsImplicit(arg, parameter.type)) return std::nullopt;
      continue;
    }
    const bool wants_array = kind == Kind::kArray || kind == Kind::kCompatibleArray;
    if (kind != Kind::kElement && arg.is_array != wants_array) return std::nullopt;
    if (kind == Kind::kRecord && !arg.Is(kRecord)) return std::nullopt;
    const Type element = (wants_array ? arg.Element() : arg).WithoutModifiers();
    if (kind >= Kind::kCompatible) {
      compatible.push_back(element);
    } else if (IsUnknown(bindings.element)) {
      bindings.element = element;
    } else if (!SameBaseType(bindings.element, element)) {
      return std::nullopt;
    }
  }
  const std::optional<Type> common = PickCommonType(compatible);
  if (!common || !std::ranges::all_of(compatible, [&](const Type& t) { return IsImplicit(t, *common); }))
    return std::nullopt;
  bindings.compatible = *common;
  return bindings;
}

Type Instantiate(const Parameter& parameter, const Bindings& bindings) {
  if (parameter.kind == Kind::kExact) return parameter.type;
  const Type& type = parameter.kind >= Kind::kCompatible ? bindings.compatible : bindings.element;
  if (IsUnknown(type)) {
    Throw(MakeError(sqlstate::kTypeMismatch, "could not determine polymorphic type because input has type unknown")
              .WithHint("cast the literal, as in 'x'::text"));
  }
  if (parameter.kind != Kind::kArray && parameter.kind != Kind::kCompatibleArray) return type;
  if (type.is_array) Throw(sqlstate::kNotSupported, "arrays of arrays are not supported");
  return type.ArrayOf();
}

// Keeps the candidates with the most parameters that are `good` for their known arguments.
void KeepBest(Candidates& candidates, const std::vector<Type>& args, bool (*good)(const Parameter&, const Type&)) {
  const auto score = [&](const Overload* overload) {
    int count = 0;
    for (size_t i = 0; i < args.size(); ++i)
      count += !IsUnknown(args[i]) && good(ParameterAt(*overload, i), args[i]) ? 1 : 0;
    return count;
  };
  int best = 0;
  for (const Overload* overload : candidates) best = std::max(best, score(overload));
  std::erase_if(candidates, [&](const Overload* overload) { return score(overload) < best; });
}

// An unknown argument leans to the string category, or else to the only one on offer, and to its preferred type.
void SettleUnknowns(Candidates& candidates, const std::vector<Type>& args) {
  Candidates kept = candidates;
  for (size_t i = 0; i < args.size(); ++i) {
    if (!IsUnknown(args[i])) continue;
    const auto type = [&](const Overload* overload) -> const Type& { return ParameterAt(*overload, i).type; };
    const auto category = [&](const Overload* overload) { return CategoryOf(type(overload)); };
    const bool has_string = std::ranges::count(candidates, Category::kString, category) > 0;
    const Category chosen = has_string ? Category::kString : category(candidates.front());
    if (!has_string && std::ranges::count(candidates, chosen, category) != std::ssize(candidates)) return;
    const bool has_preferred = std::ranges::any_of(candidates, [&](const Overload* overload) {
      return category(overload) == chosen && IsPreferred(type(overload));
    });
    std::erase_if(kept, [&](const Overload* overload) {
      return category(overload) != chosen || (has_preferred && !IsPreferred(type(overload)));
    });
  }
  if (!kept.empty()) candidates = kept;
}

// `args` with the type of the known ones in place of the unknown, if the known ones have a single type.
std::optional<std::vector<Type>> AssumeAlike(const std::vector<Type>& args) {
  const auto known = std::ranges::find_if_not(args, IsUnknown);
  if (known == args.end()) return std::nullopt;
  if (!std::ranges::all_of(args, [&](const Type& arg) { return IsUnknown(arg) || SameBaseType(arg, *known); })) {
    return std::nullopt;
  }
  return std::vector<Type>(args.size(), *known);
}

// Null if several are as good.
const Overload* PickBest(Candidates candidates, const std::vector<Type>& args) {
  const std::optional<std::vector<Type>> alike = AssumeAlike(args);
  for (const Overload* overload : candidates) {
    if (alike && overload->is_operator() && std::ranges::equal(overload->parameters, *alike, IsExact)) return overload;
  }
  KeepBest(candidates, args, IsExact);
  KeepBest(candidates, args, [](const Parameter& parameter, const Type& arg) {
    return IsExact(parameter, arg) || (IsPreferred(parameter.type) && CategoryOf(parameter.type) == CategoryOf(arg));
  });
  if (candidates.size() > 1) SettleUnknowns(candidates, args);
  if (candidates.size() > 1 && alike) {
    std::erase_if(candidates, [&](const Overload* overload) { return !Match(*overload, *alike); });
  }
  return candidates.size() == 1 ? candidates.front() : nullptr;
}

// "function f(integer) WHAT" or "operator WHAT: integer + text".
Error Misfit(std::string_view code, std::string_view name, const std::vector<Type>& args, std::string_view what) {
  std::string list;
  const bool is_operator = !IsLetter(name.front()) && name.front() != '_';
  for (size_t i = 0; i < args.size(); ++i) {
    if (i > 0) list += is_operator ? " " : ", ";
    if (is_operator && i + 1 == args.size()) list.append(name).append(" ");
    list += args[i].WithoutModifiers().Name();
  }
  return is_operator ? MakeError(code, "operator {}: {}", what, list)
                     : MakeError(code, "function {}({}) {}", name, list, what);
}

std::string MissingHint(std::string_view name) {
  constexpr std::string_view kVolatile[] = {"random",    "clock_timestamp", "gen_random_uuid", "uuid_generate_v4",
                                            "timeofday", "nextval",         "currval",         "txid_current"};
  if (std::ranges::count(kVolatile, name) > 0) {
    return "it is volatile, so no two replicas would agree: store its value in the source table, or use now() for the "
           "time";
  }
  return FunctionTable::Get().Find(name).empty()
             ? "docs/functions.md lists the functions and operators that are supported"
             : "no overload takes these types: add explicit casts, or see docs/functions.md for what is supported";
}

// Whether a kernel that takes `to` can read a `from` as it is.
bool IsHeldAlike(const Type& from, const Type& to) { return from.Is(kVarchar) && to.Is(kText); }

bool IsComparison(std::string_view name) {
  return name == "=" || name == "<>" || name == "<" || name == "<=" || name == ">" || name == ">=";
}

// Leaves out a cast that widens an integer, or that pg_dump put around a varchar, so that an index can be used.
ExprPtr Bare(ExprPtr arg) {
  if (arg->kind != Expr::Kind::kCall || arg->function->name != "cast" || arg->function->kernel != Unchanged) return arg;
  const Type& inner = arg->args[0]->type;
  const bool alike = IsHeldAlike(inner, arg->type) || (inner.IsInteger() && arg->type.IsInteger());
  return alike && CollationOf(inner) == CollationOf(arg->type) ? arg->args[0] : arg;
}

ExprPtr Convert(const Resolver& resolver, ExprPtr arg, const Type& type) {
  if (SameBaseType(arg->type, type) || IsHeldAlike(arg->type, type)) return arg;
  return resolver.Cast(std::move(arg), type, CastContext::kImplicit);
}

}  // namespace

std::vector<Type> TypesOf(std::span<const ExprPtr> values) {
  std::vector<Type> types;
  for (const ExprPtr& value : values) types.push_back(value->type);
  return types;
}

std::optional<Type> PickCommonType(std::span<const Type> types) {
  const Type* common = nullptr;
  for (const Type& type : types) {
    if (IsUnknown(type)) continue;
    if (common == nullptr) common = &type;
    if (CategoryOf(type) != CategoryOf(*common)) return std::nullopt;
    if (!IsPreferred(*common) && IsImplicit(*common, type) && !IsImplicit(type, *common)) common = &type;
  }
  return common != nullptr ? common->WithoutModifiers() : Type::Of(kText);
}

void RequireOrder(const Type& type) {
  if (type.id == kJson) {
    Throw(MakeError(sqlstate::kUndefinedFunction, "could not identify a comparison function for type json")
              .WithHint("cast it to jsonb"));
  }
  if (type.id != kRecord) return;
  for (const Field& field : type.detail->fields) RequireOrder(field.type);
}

Choice ChooseOverload(std::string_view name, const std::vector<Type>& args) {
  if (args.size() > kArgumentsMax)
    Throw(sqlstate::kTooManyArguments, "cannot pass more than {} arguments to a function", kArgumentsMax);
  Candidates candidates;
  for (const Overload& overload : FunctionTable::Get().Find(name)) {
    if (Match(overload, args)) candidates.push_back(&overload);
  }
  if (candidates.empty()) {
    const bool is_known = !FunctionTable::Get().Find(name).empty();
    Throw(Misfit(sqlstate::kUndefinedFunction, name, args, is_known ? "does not exist" : "is not supported")
              .WithHint(MissingHint(name)));
  }
  const Overload* best = PickBest(candidates, args);
  if (best == nullptr)
    Throw(Misfit(sqlstate::kAmbiguousFunction, name, args, "is not unique").WithHint("add explicit casts"));
  if (best->is_refused()) {
    Throw(Misfit(sqlstate::kNotSupported, name, args, "is not supported")
              .WithHint("cast the arguments to the types of an overload in docs/functions.md"));
  }
  const Bindings bindings = Match(*best, args).value_or(Bindings());
  Choice choice{.overload = best};
  for (size_t i = 0; i < std::max(args.size(), best->parameters.size()); ++i) {
    const Parameter& parameter = ParameterAt(*best, i);
    if (parameter.kind == Kind::kAny) {
      choice.parameters.push_back(IsUnknown(args[i]) ? Type::Of(kText) : args[i]);
    } else {
      choice.parameters.push_back(Instantiate(parameter, bindings));
    }
  }
  for (const Parameter& result : best->results) {
    if (result.kind != Kind::kRecord) choice.results.push_back(Instantiate(result, bindings));
  }
  return choice;
}

BoundCall BindCall(const Resolver& resolver, std::string_view name, std::vector<ExprPtr> args) {
  Choice choice = ChooseOverload(name, TypesOf(args));
  const Overload& overload = *choice.overload;
  const std::string collation = DeriveCollation(resolver, args);
  for (size_t i = 0; i < choice.parameters.size(); ++i) {
    if (i == args.size()) {
      args.push_back(MakeConstant({}, Value::Bytes(overload.parameters[i].fallback.value_or(""))));
    }
    args[i] = Convert(resolver, std::move(args[i]), choice.parameters[i]);
    if (IsComparison(name)) args[i] = Bare(std::move(args[i]));
    if (args[i]->kind == Expr::Kind::kConstant || (i == 0 && overload.definition.collates)) {
      args[i] = WithCollation(resolver, std::move(args[i]), collation);
    }
  }
  if (overload.definition.check != nullptr) overload.definition.check(args);
  for (Type& result : choice.results) result = WithCollation(std::move(result), collation);
  return {&overload, std::move(args), std::move(choice.results)};
}

}  // namespace viewkeeper
