#pragma once

#include <memory>
#include <string>

#include "views/expr/aggregate.h"
#include "views/value/numeric.h"

namespace viewkeeper {

// Makes an Accumulator of a plain struct, which may have a member `const Aggregate* aggregate`, and has
//   void Add(const Value* args, EvalContext&);
//   Value Finish(EvalContext&);
// Unless it sets kTakesNulls, it sees only rows whose first argument is not NULL, and no such row gives NULL.
template <typename State>
class Fold final : public Accumulator {
 public:
  static std::unique_ptr<Accumulator> Make(const Aggregate& aggregate) { return std::make_unique<Fold>(aggregate); }

  explicit Fold(const Aggregate& aggregate) : aggregate_(aggregate), state_(Start()) {}

  void Reset() override {
    state_ = Start();
    empty_ = true;
  }

  void Add(const Value* args, EvalContext& context) override {
    if (!kTakesNulls && args[0].is_null()) return;
    state_.Add(args, context);
    empty_ = false;
  }

  Value Finish(EvalContext& context) override { return empty_ && !kTakesNulls ? Value() : state_.Finish(context); }

 private:
  static constexpr bool kTakesNulls = requires { State::kTakesNulls; };

  State Start() const {
    if constexpr (requires(State state) { state.aggregate; }) {
      return State{.aggregate = &aggregate_};
    } else {
      return State();
    }
  }

  const Aggregate aggregate_;
  State state_;
  bool empty_ = true;
};

// A sum of numerics that leaves nothing behind in an arena, however many there are.
class NumericSum {
 public:
  void Add(Value number) {
    Arena scratch;
    const Value total = AddNumerics(value(), number, scratch);
    if (total.has_bytes()) {
      wide_ = std::string(total.bytes());
    } else {
      wide_.clear();
      small_ = total;
    }
  }

  Value value() const { return wide_.empty() ? small_ : Value::Bytes(wide_); }

 private:
  Value small_ = Value::Decimal(0, 0);
  std::string wide_;
};

}  // namespace viewkeeper
