#pragma once

#include <vector>

#include "views/exec/block_runner.h"

namespace viewkeeper {

// Evaluates a stage for one key at a time. It reads the database and changes nothing in it.
class StageRunner : private SubqueryRunner {
 public:
  StageRunner(Database& database, const StagePlan& stage);

  // Replaces `rows`. An output that fails becomes an error value; any other error of SQL leaves one failed row.
  // Returns the time at which the clock alone would change the rows, or kNever.
  int64_t Run(RowView key, int64_t now, RowList& rows);

 private:
  Value Run(const Expr& subquery) override;
  void AddRow(RowList& rows);
  void AddFailure(RowView key, const Error& error, RowList& rows);

  const StagePlan& stage_;
  Arena arena_;
  std::vector<Value> frame_;
  Machine machine_;
  BlockRunner root_;
  std::vector<BlockRunner> subplans_;
  std::vector<Value> row_;
};

}  // namespace viewkeeper
