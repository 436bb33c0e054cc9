#include "views/sql/finish.h"

#include <absl/container/flat_hash_map.h>

#include "views/base/error.h"
#include "views/catalog/unread_results.h"
#include "views/sql/limits.h"
#include "views/sql/rewriter.h"

namespace viewkeeper::sql {
namespace {

// What is known of each slot in scope.
template <typename T>
class SlotScopes {
 public:
  size_t Open() const { return hidden_.size(); }
  void Set(Slot slot, T value) { hidden_.emplace_back(slot, std::exchange(values_[slot], value)); }
  T& operator[](Slot slot) { return values_[slot]; }

  void Close(size_t opened) {
    for (; hidden_.size() > opened; hidden_.pop_back()) values_[hidden_.back().first] = hidden_.back().second;
  }

 private:
  absl::flat_hash_map<Slot, T> values_;
  std::vector<std::pair<Slot, T>> hidden_;
};

void EditStageSlots(Query& query, absl::FunctionRef<void(Slot&)> edit) {
  if (query.grouping) {
    for (GroupKey& key : query.grouping->keys) edit(key.slot);
    for (AggregateCall& call : query.grouping->calls) edit(call.slot);
  }
  if (query.windowing) {
    for (WindowCall& call : query.windowing->calls) edit(call.slot);
  }
}

// Goes through each query backwards, so that every reader of a slot is met before what sets it.
class Pruner final : public Rewriter {
 public:
  using Rewriter::Rewriter;

  ExprPtr Rewrite(const ExprPtr& expr) override {
    if (expr->kind == Expr::Kind::kColumn) read_[expr->slot] = true;
    return Rewriter::Rewrite(expr);
  }

  QueryPtr RewriteQuery(Query query) override {
    const auto level = effort().Enter();
    const size_t scope = read_.Open();
    for (const Source& source : query.sources) {
      effort().Spend(source.columns.size());
      for (const ExprPtr& column : source.columns) read_.Set(column->slot, false);
    }
    EditStageSlots(query, [&](const Slot& slot) { read_.Set(slot, false); });

    EditExprs(query.outputs, std::ref(*this));
    EditExprs(query.having, std::ref(*this));
    DropUnreadResults(query, [&](Slot slot) { return read_[slot]; });
    if (query.windowing && query.windowing->calls.empty()) query.windowing.reset();
    EditStageExprs(query, std::ref(*this));
    EditExprs(query.where, std::ref(*this));
    for (size_t i = query.sources.size(); i-- > 0;) PruneSource(query.sources[i]);
    read_.Close(scope);
    return std::make_shared<const Query>(std::move(query));
  }

 private:
  void PruneSource(Source& source) {
    EditExprs(source, std::ref(*this));
    if (source.ordinality && !read_[source.columns.back()->slot]) {
      source.ordinality = false;
      source.columns.pop_back();
    }
    const auto keep_read = [&](const std::vector<ExprPtr>& all) {
      if (source.kind != Source::Kind::kQueries) return all;
      std::vector<ExprPtr> kept;
      for (size_t i = 0; i < all.size(); ++i) {
        if (read_[source.columns[i]->slot]) kept.push_back(all[i]);
      }
      return kept;
    };
    for (QueryPtr& query : source.queries) {
      Query narrowed = *query;
      narrowed.outputs = keep_read(query->outputs);
      query = RewriteQuery(std::move(narrowed));
    }
    source.columns = keep_read(source.columns);
  }

  SlotScopes<bool> read_;
};

class Renumberer final : public Rewriter {
 public:
  using Rewriter::Rewriter;

  ExprPtr Rewrite(const ExprPtr& expr) override {
    if (expr->kind != Expr::Kind::kColumn) return Rewriter::Rewrite(expr);
    return MakeColumn(expr->type, numbers_[expr->slot]);
  }

  QueryPtr RewriteQuery(Query query) override {
    const size_t scope = numbers_.Open();
    for (Source& source : query.sources) {
      for (ExprPtr& column : source.columns) column = MakeColumn(column->type, Number(column->slot));
      if (source.kind == Source::Kind::kRecursive) recursions_[source.relation] = recursion_count_++;
      if (source.kind == Source::Kind::kRecursive || source.kind == Source::Kind::kWorkTable) {
        source.relation = recursions_[source.relation];
      }
    }
    EditStageSlots(query, [&](Slot& slot) { slot = Number(slot); });
    QueryPtr renumbered = Rewriter::RewriteQuery(std::move(query));
    numbers_.Close(scope);
    return renumbered;
  }

  Slot count() const { return count_; }

  Slot Number(Slot slot) {
    if (count_ == kSlotsMax) {
      Throw(MakeError(sqlstate::kLimitExceeded, "the query handles more than {} columns in all", kSlotsMax)
                .WithHint("declare a part of it as a materialized view of its own"));
    }
    numbers_.Set(slot, count_);
    return count_++;
  }

 private:
  SlotScopes<Slot> numbers_;
  Slot count_ = 0;
  // A recursion is the only source of its query, so the latest number is that of the enclosing one.
  absl::flat_hash_map<uint32_t, uint32_t> recursions_;
  uint32_t recursion_count_ = 0;
};

}  // namespace

FinishedQuery Finish(const Query& draft, Slot parameters) {
  Effort pruning;
  const QueryPtr pruned = Pruner(pruning).RewriteQuery(draft);
  Effort renumbering;
  Renumberer renumberer(renumbering);
  for (Slot slot = 0; slot < parameters; ++slot) renumberer.Number(slot);
  QueryPtr query = renumberer.RewriteQuery(*pruned);
  return {std::move(query), renumberer.count()};
}

}  // namespace viewkeeper::sql
