#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/expr/evaluate.h"
#include "views/plan/plan.h"

namespace viewkeeper {

// A stored row, still encoded.
struct RowRef {
  std::string_view group;
  std::string_view key;  // A table row's primary key. Empty for a stage's row.
  std::string_view bytes;
  bool failed = false;  // It stands for all that a stage could not compute for one key, and ends in the error.
};

struct RowImage : RowRef {
  RowView values;
  bool has_error = false;
};

class RowListener {
 public:
  virtual ~RowListener() = default;
  // One of the two may be null. Must not change the relation that calls it.
  virtual void OnChange(const RowImage* before, const RowImage* after) = 0;
  // A row of this group will probably change soon.
  virtual void Expect(std::string_view /*group*/) const {}
};

// Is told what evaluation reads.
class ReadObserver {
 public:
  virtual ~ReadObserver() = default;
  virtual void OnRow(RelationId relation, const RowRef& row) = 0;
  virtual void OnSummary(const Selection& summary, std::string_view key) = 0;
};

// Whether the error is the store's, which stops the applying, and not one of a view's SQL.
inline bool IsStorageFault(const Error& error) {
  return error.sqlstate == sqlstate::kIo || error.sqlstate == sqlstate::kCorruption;
}

// Runs `body`, and gives the error of SQL that it raises. Storage faults go on up.
template <typename Body>
std::optional<Error> SqlErrorOf(Body&& body) {
  try {
    body();
    return std::nullopt;
  } catch (const Failure& failure) {
    if (IsStorageFault(failure.error())) throw;
    return failure.error();
  }
}

// Evaluates expressions over one row at a time.
class RowEvaluator {
 public:
  explicit RowEvaluator(const Conventions& conventions) : context_{arena_, conventions} {}

  // Frees what was computed from the previous row.
  void Use(RowView row) {
    if (computed_) arena_.Reset();
    computed_ = false;
    context_.frame = const_cast<Value*>(row.data());  // Only subqueries write to a frame, and these have none.
  }

  Value operator()(const ExprPtr& expr) {
    computed_ |= expr->kind != Expr::Kind::kColumn;
    return Evaluate(*expr, context_);
  }

  bool AllHold(const std::vector<ExprPtr>& tests);
  // A test that fails with an error does not rule the row out: whoever reads the row must meet that error.
  bool RulesOut(const std::vector<ExprPtr>& tests);
  void AppendKeys(const std::vector<ExprPtr>& parts, std::string& out);

  EvalContext& context() {
    computed_ = true;
    return context_;
  }

 private:
  Arena arena_;
  EvalContext context_;
  bool computed_ = false;
};

// The columns that expressions over a row read.
void AddColumnsRead(const ExprPtr& expr, std::vector<uint32_t>& columns);
std::vector<uint32_t> ColumnsRead(const Selection& selection);

}  // namespace viewkeeper
