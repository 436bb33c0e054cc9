#include "views/plan/clock.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "views/plan/rewrite.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

constexpr int64_t kHourUs = 3'600'000'000;
constexpr int64_t kHorizonUs = kHourUs * 24 * 366 * 200;
// Local time and month arithmetic step back now and then (a month before both 29 and 30 March is 28 February), but
// never by more than this, and only on the half hour.
constexpr int64_t kZoneSlackUs = 3 * kHourUs;
constexpr int64_t kMonthSlackUs = kHourUs * 24 * 4;
constexpr int64_t kSteadyUs = kHourUs / 2;

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool IsInequality(const Expr& expr) {
  return expr.kind == Expr::Kind::kCall && IsOneOf(expr.function->name, {"<", "<=", ">", ">="});
}

bool IsInstant(const Type& type) {
  return type.Is(TypeId::kDate) || type.Is(TypeId::kTimestamp) || type.Is(TypeId::kTimestampTz);
}

bool IsQuantity(const Type& type) {
  return IsInstant(type) || type.IsInteger() || type.Is(TypeId::kInterval) || type.Is(TypeId::kNumeric) ||
         type.Is(TypeId::kFloat8);
}

bool KeepsOrder(const Expr& call, size_t moving) {
  const std::string& name = call.function->name;
  if (IsInequality(call)) return true;
  if (!IsQuantity(call.type)) return false;
  if (IsOneOf(name, {"extract", "date_part"})) {
    const Expr& field = *call.args[0];
    return field.kind == Expr::Kind::kConstant && field.constant.has_bytes() && field.constant.bytes() == "epoch";
  }
  if (name == "date_trunc") return IsInstant(call.type);
  return IsOneOf(name, {"+", "-", "*", "timezone"}) ||
         (moving == 0 && IsOneOf(name, {"/", "cast", "date", "floor", "ceil", "ceiling", "round", "trunc"}));
}

bool MayHoldMonths(const Expr& expr) {
  if (!expr.type.Is(TypeId::kInterval)) return false;
  return expr.kind != Expr::Kind::kConstant || (!expr.constant.is_null() && ReadInterval(expr.constant).months != 0);
}

// For an expression that only rises or only falls as the clock goes on: how far back it may nevertheless step.
std::optional<int64_t> Slack(const ExprPtr& expr, bool in_utc) {
  if (expr->kind == Expr::Kind::kNow) return in_utc ? 0 : kZoneSlackUs;
  if (expr->kind != Expr::Kind::kCall || std::ranges::count_if(expr->args, ReadsClock) != 1) return std::nullopt;
  const auto moving = std::ranges::find_if(expr->args, ReadsClock);
  if (!KeepsOrder(*expr, static_cast<size_t>(moving - expr->args.begin()))) return std::nullopt;
  std::optional<int64_t> slack = Slack(*moving, in_utc);
  if (!slack) return std::nullopt;
  if (expr->function->name == "timezone" || expr->args.size() == 3) *slack += kZoneSlackUs;
  const auto adds_months = [](const ExprPtr& arg) { return MayHoldMonths(*arg); };
  if (IsInstant(expr->type) && std::ranges::any_of(expr->args, adds_months)) *slack += kMonthSlackUs;
  return slack;
}

int64_t NextMultiple(int64_t time, int64_t step) { return time - ((time % step) + step) % step + step; }

// Asks what an expression would give at other times.
class Forecast {
 public:
  Forecast(const Expr& expr, Value present, const EvalContext& context)
      : expr_(expr), present_(present), context_(context) {}

  int64_t NextChange(int64_t now, int64_t slack) {
    if (slack == 0) return Bisect(now, now + kHorizonUs);
    const int64_t steady_until = NextMultiple(now, kSteadyUs);
    if (!DiffersAt(now - slack) && !DiffersAt(now + slack)) {
      const int64_t change = Bisect(now + slack, now + kHorizonUs);
      if (change == kNever) return kNever;
      if (change - slack > steady_until) return change - slack;
    }
    return std::min(Bisect(now, steady_until - 1), steady_until);
  }

  bool DiffersAt(int64_t time) {
    context_.now = Value::Int(time);
    const Result<Value> value = Catch([&] { return Evaluate(expr_, context_); });
    return !value.ok() || !value->IdenticalTo(present_);
  }

 private:
  int64_t Bisect(int64_t same, int64_t last) {
    if (!DiffersAt(last)) return kNever;
    while (last - same > 1) {
      const int64_t middle = same + (last - same) / 2;
      (DiffersAt(middle) ? last : same) = middle;
    }
    return last;
  }

  const Expr& expr_;
  Value present_;
  EvalContext context_;
};

// args = the watched value, its slack.
Value Watch(const Expr& call, const Value* args, EvalContext& context) {
  int64_t& wake_at = static_cast<ClockedContext&>(context).wake_at;
  const int64_t now = context.now.as_int();
  const int64_t slack = args[1].as_int();
  const bool exact = IsInequality(*call.args[0]);
  const int64_t next_tick = NextMultiple(now, kClockTickUs);
  Forecast forecast(*call.args[0], args[0], context);
  int64_t change = !exact && forecast.DiffersAt(next_tick) ? next_tick : forecast.NextChange(now, slack);
  if (!exact && change != kNever) change = NextMultiple(change - 1, kClockTickUs);
  wake_at = std::min(wake_at, change);
  return args[0];
}

const std::shared_ptr<const Function>& Watcher() {
  static const auto kFunction = std::make_shared<const Function>(Function{"watch", false, Watch});
  return kFunction;
}

}  // namespace

ExprPtr WatchClock(const ExprPtr& expr, const Conventions& conventions) {
  if (!ReadsClock(expr)) return expr;
  // A subquery would be run again for every time that is tried, and might read the clock itself.
  const std::optional<int64_t> slack =
      HasSubquery(expr) ? std::nullopt : Slack(expr, conventions.time_zone_name() == "UTC");
  if (!slack) return EditArgs(expr, [&](ExprPtr& arg) { arg = WatchClock(arg, conventions); });
  return std::make_shared<const Expr>(Expr{.kind = Expr::Kind::kCall,
                                           .type = expr->type,
                                           .args = {expr, MakeConstant(Type::Of(TypeId::kInt8), Value::Int(*slack))},
                                           .function = Watcher()});
}

ExprPtr Unwatched(const ExprPtr& expr) {
  return expr->function == Watcher() ? expr->args[0] : EditArgs(expr, [](ExprPtr& arg) { arg = Unwatched(arg); });
}

}  // namespace viewkeeper
