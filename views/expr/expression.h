#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// A place in the frame of values that a query is evaluated in. Each column of each FROM item has its own, at any depth
// of nesting, so a correlated reference is an ordinary one.
using Slot = uint32_t;

struct Expr;
struct EvalContext;
struct Query;
using ExprPtr = std::shared_ptr<const Expr>;

// One overload of a function, operator or cast.
struct Function {
  std::string name;    // "lower", "+", "cast", "IS NULL".
  bool strict = true;  // Any NULL argument gives NULL, and the kernel is not called.
  // `call` gives the argument and result types. Throws a Failure with PostgreSQL's SQLSTATE and message.
  Value (*kernel)(const Expr& call, const Value* args, EvalContext& context) = nullptr;
};

// A typed expression. Immutable once built, so trees share their parts.
struct Expr {
  enum class Kind : uint8_t {
    kConstant,
    kColumn,  // The value in `slot`.
    kCall,    // `function` over `args`.
    kAnd,     // Like kOr, kCase and kCoalesce, it evaluates no more of its `args` than it needs.
    kOr,
    kCase,  // args = condition, result, condition, result, ..., otherwise.
    kCoalesce,
    kNow,     // The view clock, a timestamptz.
    kScalar,  // The one value that `query` returns, or NULL.
    kExists,  // Whether `query` returns a row.
    kArray,   // The values that `query` returns, as an array.
  };

  Kind kind = Kind::kConstant;
  Type type;
  std::vector<ExprPtr> args;
  Slot slot = 0;
  Value constant;
  std::shared_ptr<const std::string> constant_bytes;  // Owns what `constant` points to.
  std::shared_ptr<const Function> function;
  std::shared_ptr<const Query> query;  // Replaced by `subplan` in planning.
  uint32_t subplan = 0;

  bool is_subquery() const { return kind == Kind::kScalar || kind == Kind::kExists || kind == Kind::kArray; }
};

ExprPtr MakeConstant(Type type, Value value);  // Copies the value's bytes.
ExprPtr MakeColumn(Type type, Slot slot);

// Whether `expr` is `a = b` where that holds exactly when AppendKey gives both sides the same bytes, so that an index
// can answer it.
bool IsKeyEquality(const Expr& expr);

// Equal trees. Subqueries are the same only if they are one object.
bool SameExpr(const Expr& left, const Expr& right);

// SQL-like text in which no two different expressions look alike. `leaf` names columns and subqueries.
std::string Describe(const Expr& expr, absl::FunctionRef<std::string(const Expr&)> leaf);

}  // namespace viewkeeper
