#pragma once

#include <memory>
#include <string>
#include <vector>

#include "views/exec/operator.h"

namespace viewkeeper {

// Runs a block as nested loops over look-ups. It keeps scratch space, so it is never entered twice at once.
class BlockRunner {
 public:
  BlockRunner(Machine& machine, const Block& block);

  const Block& block() const { return block_; }

  // Calls `sink` for each row, with the frame ready for evaluating the outputs.
  bool Run(Sink sink);
  // The block's value as a subquery of that kind.
  Value RunAs(Expr::Kind subquery);

 private:
  struct StepState {
    std::string key;
    std::vector<BlockRunner> blocks;
    std::vector<ValueTable> tables;  // What its functions gave.
  };

  bool TakesShortcut();
  bool ReadSummary(Sink sink);
  bool Join(size_t position, Sink sink);
  bool Produce(size_t position, Sink sink);
  bool ScanRelation(const Step& step, Path path, const std::vector<KeyPart>& key, std::string& scratch, Sink sink);
  bool RunSubqueries(const Step& step, StepState& state, Sink sink);
  bool RunFunctions(const Step& step, StepState& state, Sink sink);
  bool RunRecursion(const Step& step, StepState& state, Sink sink);
  void Fill(const Step& step, RowView row);
  void FillWithNulls(const Step& step);
  bool Emit(const Step& step, const ValueTable& table, Sink sink);

  Machine& machine_;
  const Block& block_;
  std::vector<StepState> states_;
  std::unique_ptr<Operator> operator_;
  bool by_ordered_index_ = false;
};

}  // namespace viewkeeper
