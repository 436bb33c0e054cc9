#include <algorithm>
#include <cmath>

#include "views/expr/function_table.h"
#include "views/expr/functions/datetime_arithmetic.h"
#include "views/expr/functions/folds.h"
#include "views/expr/numbers.h"
#include "views/expr/overloads.h"
#include "views/expr/spread.h"
#include "views/value/array.h"
#include "views/value/key_codec.h"
#include "views/value/numeric.h"

namespace viewkeeper {
namespace {

struct ExactSpread {
  const Aggregate* aggregate;
  int64_t count = 0;
  NumericSum sum;
  NumericSum squares;

  void Add(const Value* args, EvalContext&) {
    const Value number = args[0].kind() == Value::Kind::kInt ? Value::Decimal(args[0].as_int(), 0) : args[0];
    Arena scratch;
    ++count;
    sum.Add(number);
    squares.Add(MultiplyNumerics(number, number, scratch));
  }

  Value Finish(EvalContext& context) const {
    return SpreadOf(aggregate->name, count, sum.value(), squares.value(), context.arena);
  }
};

// A sum, and that of the squared deviations from the mean, by the method of Youngs and Cramer.
struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;
  double step = 0;  // The last number's deviation, times the count.

  double Weight() const { return count * (count - 1); }

  // PostgreSQL rounds differently for one variable and for two.
  void Add(double number, bool paired) {
    const bool was_infinite = std::isinf(sum) || std::isinf(number);
    ++count;
    sum = CheckFloat(sum + number, was_infinite, true);
    step = number * count - sum;
    if (count > 1)
      squares =
          CheckFloat(squares + (paired ? step * step * (1 / Weight()) : step * step / Weight()), was_infinite, true);
    if (!std::isfinite(sum)) squares = NAN;
  }
};

struct FloatSpread {
  const Aggregate* aggregate;
  Moments moments;

  void Add(const Value* args, EvalContext&) { moments.Add(args[0].as_float(), false); }

  Value Finish(EvalContext&) const {
    if (aggregate->name == "avg") return Value::Float(moments.sum / moments.count);
    const double freedom = moments.count - (IsOfSample(aggregate->name) ? 1 : 0);
    if (freedom == 0) return {};
    return Value::Float(IsDeviation(aggregate->name) ? std::sqrt(moments.squares / freedom)
                                                     : moments.squares / freedom);
  }
};

struct Regression {
  static constexpr bool kTakesNulls = true;
  const Aggregate* aggregate;
  Moments y;
  Moments x;
  double products = 0;

  void Add(const Value* args, EvalContext&) {
    if (args[0].is_null() || args[1].is_null()) return;
    y.Add(args[0].as_float(), true);
    x.Add(args[1].as_float(), true);
    if (x.count > 1) products += x.step * y.step * (1 / x.Weight());
    if (!std::isfinite(x.sum) || !std::isfinite(y.sum)) products = NAN;
  }

  std::optional<double> Statistic(Text name) const {
    if (x.count == 0 || (name == "covar_samp" && x.count == 1)) return std::nullopt;
    if (name == "covar_pop") return products / x.count;
    if (name == "covar_samp") return products / (x.count - 1);
    if (name == "regr_avgx") return x.sum / x.count;
    if (name == "regr_avgy") return y.sum / x.count;
    if (name == "regr_sxx") return x.squares;
    if (name == "regr_syy") return y.squares;
    if (name == "regr_sxy") return products;
    if (x.squares == 0 || (name == "corr" && y.squares == 0)) return std::nullopt;
    if (name == "corr") return products / std::sqrt(x.squares * y.squares);
    if (name == "regr_slope") return products / x.squares;
    if (name == "regr_intercept") return (y.sum - x.sum * products / x.squares) / x.count;
    return y.squares == 0 ? 1 : products * products / (x.squares * y.squares);
  }

  Value Finish(EvalContext& context) const { return Pack(Statistic(aggregate->name), context.arena); }
};

struct PairCount {
  static constexpr bool kTakesNulls = true;
  int64_t count = 0;

  void Add(const Value* args, EvalContext&) { count += args[0].is_null() || args[1].is_null() ? 0 : 1; }
  Value Finish(EvalContext&) const { return Value::Int(count); }
};

struct Percentile {
  static constexpr bool kTakesNulls = true;
  const Aggregate* aggregate;
  Value fractions;
  std::vector<Value> sorted;

  void Add(const Value* args, EvalContext&) {
    fractions = args[0];
    if (!args[1].is_null()) sorted.push_back(args[1]);
  }

  Value At(Value fraction_value, Arena& arena) const {
    if (fraction_value.is_null()) return {};
    const double fraction = fraction_value.as_float();
    if (!(fraction >= 0 && fraction <= 1))
      Throw(sqlstate::kOutOfRange, "percentile value {:g} is not between 0 and 1", fraction);
    if (sorted.empty()) return {};
    const auto count = static_cast<double>(sorted.size());
    if (aggregate->name == "percentile_disc")
      return sorted[static_cast<size_t>(std::max(std::ceil(fraction * count) - 1, 0.0))];
    const double place = fraction * (count - 1);
    const Value low = sorted[static_cast<size_t>(place)];
    const double share = place - std::floor(place);
    if (share == 0) return low;
    const Value high = sorted[static_cast<size_t>(place) + 1];
    if (!low.has_bytes()) return Value::Float(low.as_float() + share * (high.as_float() - low.as_float()));
    const Interval distance = SubtractIntervals(ReadInterval(high), ReadInterval(low));
    return MakeInterval(AddIntervals(MultiplyInterval(distance, share), ReadInterval(low)), arena);
  }

  Value Finish(EvalContext& context) const {
    if (!aggregate->args[0]->type.is_array) return At(fractions, context.arena);
    if (sorted.empty() || fractions.is_null()) return {};
    std::vector<Value> results = ReadArray(fractions);
    for (Value& result : results) result = At(result, context.arena);
    return MakeArray(results, context.arena);
  }
};

// The first of the longest runs.
struct Mode {
  const Aggregate* aggregate;
  Value current;
  int64_t run = 0;
  Value best;
  int64_t best_run = 0;

  void Add(const Value* args, EvalContext&) {
    if (run == 0 || Compare(aggregate->type, current, args[0]) != 0) {
      current = args[0];
      run = 0;
    }
    if (++run <= best_run) return;
    best = current;
    best_run = run;
  }

  Value Finish(EvalContext&) const { return best; }
};

void RequireOrderOfLast(std::span<const ExprPtr> args) { RequireOrder(args.back()->type); }

}  // namespace

void AddStatistics(FunctionTable& table) {
  table.AddFor({"int2", "int4", "int8", "numeric"},
               {{"variance var_samp var_pop stddev stddev_samp stddev_pop($) numeric", Fold<ExactSpread>::Make}});
  table.AddFor({"float4", "float8"},
               {{"avg variance var_samp var_pop stddev stddev_samp stddev_pop($) float8", Fold<FloatSpread>::Make}});
  table.AddFor({"float8", "interval"}, {{"percentile_cont(float8, $) $", Fold<Percentile>::Make},
                                        {"percentile_cont(float8[], $) $[]", Fold<Percentile>::Make}});
  table.Add({
      {"corr covar_pop covar_samp regr_avgx regr_avgy regr_sxx regr_syy regr_sxy regr_slope regr_intercept "
       "regr_r2(float8, float8) float8",
       Fold<Regression>::Make},
      {"regr_count(float8, float8) int8", Fold<PairCount>::Make},
      Definition("percentile_disc(float8, anyelement) anyelement", Fold<Percentile>::Make)
          .CheckedBy(RequireOrderOfLast),
      Definition("percentile_disc(float8[], anyelement) anyarray", Fold<Percentile>::Make)
          .CheckedBy(RequireOrderOfLast),
      Definition("mode(anyelement) anyelement", Fold<Mode>::Make).CheckedBy(RequireOrderOfLast),
  });
}

}  // namespace viewkeeper
