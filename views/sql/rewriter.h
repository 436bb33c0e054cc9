#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <utility>
#include <vector>

#include "views/catalog/query.h"

namespace viewkeeper::sql {

// Gives a variable another value until the end of the block.
template <typename T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

// The work spent on one view. Trees share their parts, so a short text can stand for a huge one.
struct Effort {
  size_t nodes = 0;
  size_t depth = 0;

  void Spend(size_t count);  // Throws past kNodesMax.
  // Counts a node, and a level of nesting until the end of the block. Throws past kNestingMax.
  [[nodiscard]] Override<size_t> Enter();
};

using ExprEdit = absl::FunctionRef<void(ExprPtr&)>;

// Call `edit` on each expression that the part evaluates, leaving out those of a source's queries.
void EditExprs(std::vector<ExprPtr>& exprs, ExprEdit edit);
void EditExprs(std::vector<SortKey>& keys, ExprEdit edit);
void EditExprs(Source& source, ExprEdit edit);
void EditExprs(Grouping& grouping, ExprEdit edit);
void EditExprs(Windowing& windowing, ExprEdit edit);
void EditStageExprs(Query& query, ExprEdit edit);  // Of its grouping, windowing or pick.

// Copies a tree, subqueries included, for subclasses to change parts of it. An expression with no subquery in which
// nothing changes stays the same object.
class Rewriter {
 public:
  explicit Rewriter(Effort& effort) : effort_(effort) {}
  virtual ~Rewriter() = default;

  virtual ExprPtr Rewrite(const ExprPtr& expr);
  virtual QueryPtr RewriteQuery(Query query);
  void RewriteSource(Source& source);
  void operator()(ExprPtr& expr) { expr = Rewrite(expr); }

 protected:
  Effort& effort() { return effort_; }

 private:
  Effort& effort_;
};

// Whether `test` holds for any node of `expr`, or of its subqueries.
bool Contains(const ExprPtr& expr, Effort& effort, absl::FunctionRef<bool(const Expr&)> test);

ExprPtr WithType(const Expr& expr, Type type);
ExprPtr MakeSubquery(Expr::Kind kind, Type type, Query query);

}  // namespace viewkeeper::sql
