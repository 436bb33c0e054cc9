#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "views/expr/evaluate.h"
#include "views/expr/resolve.h"

namespace viewkeeper {

// Folds rows into one value, and is used again for group after group. FILTER, DISTINCT and ORDER BY are the caller's.
class Accumulator {
 public:
  virtual ~Accumulator() = default;
  virtual void Reset() = 0;
  // Passes over NULLs where the aggregate does. The arguments' bytes stay valid until the next Reset().
  virtual void Add(const Value* args, EvalContext& context) = 0;
  // The result lies in the context's arena or in an argument. More rows may be added afterwards.
  virtual Value Finish(EvalContext& context) = 0;
};

// An aggregate function, resolved for its arguments.
struct Aggregate {
  // How the result can be kept up to date as rows come and go, without reading the group.
  enum class Upkeep : uint8_t {
    kNone,     // It cannot: the result depends on the rows' order, as a sum of floats does.
    kCount,    // The number of rows whose argument, if there is one, is not NULL.
    kSum,      // The exact sum of an integer, numeric or interval argument, cast to `type`.
    kAverage,  // That sum divided by that count.
    kMin,      // The argument's least value, as for min and bool_and.
    kMax,
  };

  std::string name;
  std::vector<ExprPtr> args;  // Converted to the parameters' types. Empty for count(*).
  Type type;
  Upkeep upkeep = Upkeep::kNone;
  std::unique_ptr<Accumulator> (*make)(const Aggregate& aggregate) = nullptr;
};

bool IsAggregate(std::string_view name);
// Whether it is written with WITHIN GROUP. Its `args` are then the direct argument, if any, and the ordering
// expression, and its rows must be added in that order.
bool IsOrderedSetAggregate(std::string_view name);

// Throws as the Resolver does.
Aggregate ResolveAggregate(const Resolver& resolver, std::string_view name, std::vector<ExprPtr> args);

}  // namespace viewkeeper
