#pragma once

#include <string_view>
#include <vector>

#include "views/expr/expression.h"
#include "views/value/conventions.h"

namespace viewkeeper {

enum class CastContext : uint8_t { kImplicit, kAssignment, kExplicit };

// Builds typed expressions by PostgreSQL's rules for choosing overloads and converting arguments. Quoted literals are
// parsed as soon as their type is known. Every method throws a Failure, with a hint but no place, on a misfit.
class Resolver {
 public:
  explicit Resolver(Conventions conventions) : conventions_(std::move(conventions)) {}

  // `name` is in lower case, as PostgreSQL's parser gives it: "btrim" for TRIM, "timezone" for AT TIME ZONE.
  ExprPtr Call(std::string_view name, std::vector<ExprPtr> args) const;
  // Puts the arguments of a call such as make_interval(days => 3) in order. `names` has "" for a positional one.
  std::vector<ExprPtr> ArrangeNamed(std::string_view name, std::vector<ExprPtr> args,
                                    const std::vector<std::string>& names) const;
  // `left` is null for a prefix operator. LIKE is "~~".
  ExprPtr Operator(std::string_view name, ExprPtr left, ExprPtr right) const;
  // `left name ANY (array)`, or ALL.
  ExprPtr Quantified(std::string_view name, ExprPtr left, ExprPtr array, bool all) const;
  ExprPtr Cast(ExprPtr value, const Type& type, CastContext context) const;

  // The type that `construct` ("CASE", "UNION") gives to a mix of these.
  Type CommonType(std::string_view construct, const std::vector<ExprPtr>& values) const;
  // Requires a boolean, in the name of `construct` ("WHERE").
  ExprPtr Condition(std::string_view construct, ExprPtr value) const;

  ExprPtr And(std::vector<ExprPtr> args) const;
  ExprPtr Or(std::vector<ExprPtr> args) const;
  ExprPtr Not(ExprPtr value) const;
  ExprPtr IsNull(ExprPtr value, bool negated) const;
  ExprPtr IsDistinct(ExprPtr left, ExprPtr right) const;
  ExprPtr Case(std::vector<ExprPtr> args) const;  // Laid out as in Expr::Kind::kCase.
  ExprPtr Coalesce(std::vector<ExprPtr> args) const;
  ExprPtr NullIf(ExprPtr left, ExprPtr right) const;
  ExprPtr Extreme(std::vector<ExprPtr> args, bool greatest) const;
  ExprPtr Array(std::vector<ExprPtr> elements) const;
  ExprPtr Subscript(ExprPtr container, ExprPtr index) const;
  ExprPtr Slice(ExprPtr array, ExprPtr first, ExprPtr last) const;  // A bound that is left out is null.
  ExprPtr Member(ExprPtr record, std::string_view name) const;
  ExprPtr Record(std::vector<ExprPtr> fields, const std::vector<std::string>& names) const;

  // `value COLLATE name`.
  ExprPtr Collate(ExprPtr value, std::string_view name) const;
  // The type of a column declared with `COLLATE name`. Every text column needs this: with no such clause, pass
  // "default", which is the conventions' locale, and leaves other types as they are.
  Type Collated(Type type, std::string_view name) const;

  const Conventions& conventions() const { return conventions_; }

 private:
  Conventions conventions_;
};

}  // namespace viewkeeper
