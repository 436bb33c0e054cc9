#include "views/expr/casts.h"

#include <algorithm>
#include <array>
#include <limits>

#include "views/expr/calls.h"
#include "views/expr/numbers.h"
#include "views/value/array.h"
#include "views/value/binary_text.h"
#include "views/value/float.h"
#include "views/value/numeric.h"
#include "views/value/text_form.h"
#include "views/value/time_zone.h"

namespace viewkeeper {
namespace {

using enum TypeId;
using enum CastContext;

struct CastRule {
  CastContext context;
  Kernel kernel;
};

// Each converts implicitly to those after it.
constexpr std::array kNumberTypes = {kInt2, kInt4, kInt8, kNumeric, kFloat4, kFloat8};

size_t NumberRank(TypeId id) { return std::ranges::find(kNumberTypes, id) - kNumberTypes.begin(); }
bool IsNumber(TypeId id) { return NumberRank(id) < kNumberTypes.size(); }

Value FromInteger(int64_t number, const Call& call) {
  const TypeId to = call.expr.type.id;
  if (to == kNumeric) return Value::Decimal(number, 0);
  if (to == kFloat4) return Value::Float(static_cast<float>(number));
  return to == kFloat8 ? Value::Float(static_cast<double>(number)) : Value::Int(CheckInteger(to, number));
}

Value FromFloat(double number, const Call& call) {
  const TypeId to = call.expr.type.id;
  if (to == kFloat4) return Value::Float(CheckFloat(static_cast<float>(number), std::isinf(number), number == 0));
  if (to == kNumeric) {
    if (std::isnan(number)) return NumericNaN();
    return ParseNumeric(fmt::format("{:.{}g}", number, call.type(0).id == kFloat4 ? 6 : 15), call.arena());
  }
  if (!(std::abs(number) <= 0x1p63)) ThrowIntegerOverflow(to);
  return Value::Int(CheckInteger(to, static_cast<__int128>(std::rint(number))));
}

Value FromNumeric(Value number, const Call& call) {
  const TypeId to = call.expr.type.id;
  if (to == kNumeric) return number;
  if (to == kFloat4 || to == kFloat8) {
    std::string text;
    AppendNumeric(number, text);
    return Value::Float(to == kFloat4 ? ParseFloat<float>(text) : ParseFloat<double>(text));
  }
  if (!IsFiniteNumeric(number)) {
    Throw(sqlstate::kNotSupported, "cannot convert {} to {}", IsNumericNaN(number) ? "NaN" : "infinity",
          call.expr.type.Name());
  }
  const std::optional<int64_t> whole = NumericToInt(number, call.arena());
  if (!whole) ThrowIntegerOverflow(to);
  return Value::Int(CheckInteger(to, *whole));
}

Value FromJsonb(JsonView json, const Call& call) {
  constexpr std::array<Text, 6> kKinds = {"null", "string", "numeric", "boolean", "array", "object"};
  const bool to_bool = call.expr.type.id == kBool;
  if (json.kind() != (to_bool ? JsonKind::kBoolean : JsonKind::kNumber)) {
    Throw(sqlstate::kBadParameter, "cannot cast jsonb {} to type {}", kKinds[static_cast<size_t>(json.kind())],
          call.expr.type.Name());
  }
  return to_bool ? Value::Bool(json.text() == "true") : FromNumeric(ParseNumeric(json.text(), call.arena()), call);
}

// Among date, time, timestamp and timestamptz, by way of the local timestamp.
Value FromDatetime(int64_t value, const Call& call) {
  const TypeId from = call.type(0).id;
  const TypeId to = call.expr.type.id;
  if (!IsFiniteTime(value)) return to == kTime ? Value() : Value::Int(value);
  int64_t local = from == kDate ? DateToTimestamp(value) : value;
  if (from == kTimestampTz) local += call.zone().OffsetAt(value) * kMicrosPerSecond;
  if (to == kDate) return Value::Int(TimestampToDate(local));
  if (to == kTime) return Value::Int(FloorModulo(local, kMicrosPerDay));
  return Value::Int(to == kTimestampTz ? call.zone().ToInstant(local) : CheckTimestamp(local));
}

Value FromText(Text text, const Call& call) {
  return ParseText(call.expr.type, text, call.context.conventions, call.arena());
}

std::string ToText(Value value, const Call& call) {
  std::string text;
  AppendAsText(call.type(0), value, call.context.conventions, text);
  return text;
}

Value ConvertElements(Value array, const Call& call) {
  std::vector<Value> elements = ReadArray(array);
  for (Value& element : elements) element = ApplyInner(call, element);
  return MakeArray(elements, call.arena());
}

template <bool Explicit>
Value ApplyModifiers(Value value, const Call& call) {
  const Type& type = call.expr.type;
  if (type.id == kNumeric) return FitNumeric(type, value, call.arena());
  if (IsTextual(type.id)) return FitText(type, value.bytes(), Explicit, call.arena());
  if (type.id != kInterval) return Value::Int(RoundMicros(value.as_int(), type.precision));
  Interval interval = ReadInterval(value);
  interval.micros = RoundMicros(interval.micros, type.precision);
  return MakeInterval(interval, call.arena());
}

CastRule NumberRule(TypeId from, TypeId to) {
  const CastContext context = NumberRank(from) < NumberRank(to) ? kImplicit : kAssignment;
  if (from == kNumeric) return {context, KernelOf<FromNumeric>};
  if (from == kFloat4 || from == kFloat8) return {context, to == kFloat8 ? Unchanged : KernelOf<FromFloat>};
  return {context, context == kImplicit && Type::Of(to).IsInteger() ? Unchanged : KernelOf<FromInteger>};
}

std::optional<CastRule> DatetimeRule(TypeId from, TypeId to) {
  const auto is_timestamp = [](TypeId id) { return id == kTimestamp || id == kTimestampTz; };
  if ((from == kDate && is_timestamp(to)) || (from == kTimestamp && to == kTimestampTz)) {
    return CastRule{kImplicit, KernelOf<FromDatetime>};
  }
  if (is_timestamp(from) && (to == kDate || to == kTime || to == kTimestamp)) {
    return CastRule{kAssignment, KernelOf<FromDatetime>};
  }
  if (from == kTime && to == kInterval) {
    return CastRule{kImplicit, MakeKernel([](int64_t time) { return Interval{.micros = time}; })};
  }
  if (from == kInterval && to == kTime) {
    return CastRule{kAssignment, MakeKernel([](Interval span) { return FloorModulo(span.micros, kMicrosPerDay); })};
  }
  return std::nullopt;
}

// Between different base types, not both of them arrays.
std::optional<CastRule> FindRule(const Type& source, const Type& target) {
  const TypeId from = source.is_array ? kRecord : source.id;
  const TypeId to = target.is_array ? kRecord : target.id;
  if (source.id == kUnsupported || target.id == kUnsupported) return std::nullopt;
  if (from == kUnknown) return CastRule{kImplicit, KernelOf<FromText>};
  if (IsTextual(from) && IsTextual(to)) {
    const bool implicit = to != kCitext && (from != kCitext || to != kBpchar);
    return CastRule{implicit ? kImplicit : kAssignment, from == kBpchar ? KernelOf<TrimPadding> : Unchanged};
  }
  if (IsTextual(to)) return CastRule{kAssignment, KernelOf<ToText>};
  if (IsTextual(from)) return CastRule{kExplicit, KernelOf<FromText>};
  if (IsNumber(from) && IsNumber(to)) return NumberRule(from, to);
  if (from == kBool && to == kInt4) return CastRule{kExplicit, Unchanged};
  if (from == kInt4 && to == kBool) return CastRule{kExplicit, MakeKernel([](bool truth) { return truth; })};
  if (from == kJson && to == kJsonb) return CastRule{kAssignment, KernelOf<FromText>};
  if (from == kJsonb && to == kJson) return CastRule{kAssignment, Unchanged};
  if (from == kJsonb && (to == kBool || IsNumber(to))) return CastRule{kExplicit, KernelOf<FromJsonb>};
  return DatetimeRule(from, to);
}

ExprPtr ParseLiteral(const Resolver& resolver, Value literal, const Type& type) {
  constexpr size_t kGrowthBytesMax = 1024;
  constexpr size_t kGrowthFactorMax = 16;
  if (literal.is_null()) return MakeConstant(type, literal);
  Arena arena;
  const Value value = ParseText(type, literal.bytes(), resolver.conventions(), arena);
  if (!value.has_bytes() || value.bytes().size() <= kGrowthBytesMax + kGrowthFactorMax * literal.bytes().size())
    return MakeConstant(type, value);
  // Written out, a list of numbers such as 1e100000 would take gigabytes.
  return MakeCall(resolver, Function{"cast", true, KernelOf<FromText>}, type, {MakeConstant(Type::Of(kText), literal)});
}

}  // namespace

bool CanCast(const Type& from, const Type& to, CastContext context) {
  if (SameBaseType(from, to)) return true;
  if (from.is_array && to.is_array) return CanCast(from.Element(), to.Element(), context);
  const std::optional<CastRule> rule = FindRule(from, to);
  return rule && rule->context <= context;
}

void AppendAsText(const Type& type, Value value, const Conventions& conventions, std::string& out) {
  if (type.Is(kBool)) {
    out += value.is_true() ? "true" : "false";
  } else if (type.Is(kBpchar)) {
    out += TrimPadding(value.bytes());
  } else if (type.Is(kInet)) {
    AppendInetHost(Inet(value), out);
    AppendInteger(Inet(value).prefix_bits, out.append("/"));
  } else {
    AppendText(type, value, conventions, out);
  }
}

ExprPtr Resolver::Cast(ExprPtr value, const Type& type, CastContext context) const {
  if (!CanCast(value->type, type, context)) {
    Throw(MakeError(sqlstate::kCannotCast, "cannot cast type {} to {}", value->type.WithoutModifiers().Name(),
                    type.WithoutModifiers().Name())
              .WithHint(CanCast(value->type, type, kExplicit) ? "add an explicit cast" : ""));
  }
  // A cast keeps its argument's collation, unless the type brings one of its own.
  const bool own_collation = !CollationOf(type).empty() && CollationOf(type) != conventions_.locale();
  const Type target = own_collation ? type : WithCollation(type, DeriveCollation(*this, {&value, 1}));
  const Type base = target.WithoutModifiers();
  if (value->type.Is(kUnknown) && value->kind == Expr::Kind::kConstant)
    value = ParseLiteral(*this, value->constant, base);
  const bool same_base = SameBaseType(value->type, target);
  if (same_base &&
      (target.precision < 0 || (value->type.precision == target.precision && value->type.scale == target.scale))) {
    if (value->type == target || (context != kExplicit && value->type.WithoutModifiers() == base)) return value;
    return MakeCall(*this, Function{"cast", true, Unchanged}, target, {std::move(value)});
  }
  const std::string name = context != kExplicit && IsTextual(target.id) && target.precision >= 0 ? "assign" : "cast";
  if (value->type.is_array && target.is_array) {
    ExprPtr inner = Cast(MakeColumn(value->type.Element(), 0), target.Element(), context);
    return MakeApplierCall(*this, {name, true, KernelOf<ConvertElements>}, std::move(inner), target,
                           {std::move(value)});
  }
  if (same_base) {
    const Kernel kernel = context == kExplicit ? KernelOf<ApplyModifiers<true>> : KernelOf<ApplyModifiers<false>>;
    return MakeCall(*this, Function{name, true, kernel}, target, {std::move(value)});
  }
  const Kernel kernel = FindRule(value->type, target).value_or(CastRule()).kernel;
  return Cast(MakeCall(*this, Function{"cast", true, kernel}, base, {std::move(value)}), target, context);
}

}  // namespace viewkeeper
