#include "views/sql/rewriter.h"

#include "views/base/error.h"
#include "views/expr/set_function.h"
#include "views/sql/limits.h"

namespace viewkeeper::sql {
namespace {

constexpr const char* kSplitHint = "declare a part of it as a materialized view of its own";

void EditIfSet(ExprPtr& expr, ExprEdit edit) {
  if (expr != nullptr) edit(expr);
}

class Finder final : public Rewriter {
 public:
  Finder(Effort& effort, absl::FunctionRef<bool(const Expr&)> test) : Rewriter(effort), test_(test) {}

  ExprPtr Rewrite(const ExprPtr& expr) override {
    found_ = found_ || test_(*expr);
    return found_ ? expr : Rewriter::Rewrite(expr);
  }

  bool found() const { return found_; }

 private:
  absl::FunctionRef<bool(const Expr&)> test_;
  bool found_ = false;
};

}  // namespace

void Effort::Spend(size_t count) {
  nodes += count;
  if (nodes <= kNodesMax) return;
  Throw(MakeError(sqlstate::kLimitExceeded, "the query has more than {} parts once it is written out", kNodesMax)
            .WithHint(kSplitHint));
}

Override<size_t> Effort::Enter() {
  Spend(1);
  if (depth == kNestingMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "the query is nested more than {} levels deep", kNestingMax)
              .WithHint(kSplitHint));
  }
  return {depth, depth + 1};
}

void EditExprs(std::vector<ExprPtr>& exprs, ExprEdit edit) {
  for (ExprPtr& expr : exprs) edit(expr);
}

void EditExprs(std::vector<SortKey>& keys, ExprEdit edit) {
  for (SortKey& key : keys) edit(key.value);
}

void EditExprs(Source& source, ExprEdit edit) {
  for (auto& function : source.functions) {
    auto copy = std::make_shared<SetFunction>(*function);
    EditExprs(copy->args, edit);
    function = std::move(copy);
  }
  EditExprs(source.on, edit);
}

void EditExprs(Grouping& grouping, ExprEdit edit) {
  for (GroupKey& key : grouping.keys) edit(key.value);
  for (AggregateCall& call : grouping.calls) {
    EditExprs(call.aggregate.args, edit);
    EditIfSet(call.filter, edit);
    EditExprs(call.order, edit);
  }
}

void EditExprs(Windowing& windowing, ExprEdit edit) {
  EditExprs(windowing.partition, edit);
  EditExprs(windowing.order, edit);
  for (WindowCall& call : windowing.calls) {
    EditExprs(call.args, edit);
    EditExprs(call.aggregate.args, edit);
    EditIfSet(call.filter, edit);
    for (FrameBound* bound : {&call.frame.start, &call.frame.end}) {
      EditIfSet(bound->edge, edit);
      EditIfSet(bound->position, edit);
    }
  }
}

void EditStageExprs(Query& query, ExprEdit edit) {
  if (query.grouping) EditExprs(*query.grouping, edit);
  if (query.windowing) EditExprs(*query.windowing, edit);
  if (query.pick) {
    EditExprs(query.pick->partition, edit);
    EditExprs(query.pick->order, edit);
  }
}

ExprPtr Rewriter::Rewrite(const ExprPtr& expr) {
  const auto level = effort_.Enter();
  std::vector<ExprPtr> args = expr->args;
  for (ExprPtr& arg : args) arg = Rewrite(arg);
  if (args == expr->args && expr->query == nullptr) return expr;
  auto copy = std::make_shared<Expr>(*expr);
  copy->args = std::move(args);
  if (expr->query != nullptr) copy->query = RewriteQuery(*expr->query);
  return copy;
}

void Rewriter::RewriteSource(Source& source) {
  effort_.Spend(source.columns.size());
  for (QueryPtr& query : source.queries) query = RewriteQuery(*query);
  EditExprs(source, std::ref(*this));
}

QueryPtr Rewriter::RewriteQuery(Query query) {
  const auto level = effort_.Enter();
  for (Source& source : query.sources) RewriteSource(source);
  EditExprs(query.where, std::ref(*this));
  EditStageExprs(query, std::ref(*this));
  EditExprs(query.having, std::ref(*this));
  EditExprs(query.outputs, std::ref(*this));
  return std::make_shared<const Query>(std::move(query));
}

bool Contains(const ExprPtr& expr, Effort& effort, absl::FunctionRef<bool(const Expr&)> test) {
  Finder finder(effort, test);
  finder.Rewrite(expr);
  return finder.found();
}

ExprPtr WithType(const Expr& expr, Type type) {
  auto copy = std::make_shared<Expr>(expr);
  copy->type = std::move(type);
  return copy;
}

ExprPtr MakeSubquery(Expr::Kind kind, Type type, Query query) {
  return std::make_shared<const Expr>(
      Expr{.kind = kind, .type = std::move(type), .query = std::make_shared<const Query>(std::move(query))});
}

}  // namespace viewkeeper::sql
