#pragma once

#include <memory>

#include "views/exec/machine.h"

namespace viewkeeper {

// A block's grouping, windowing or pick.
class Operator {
 public:
  virtual ~Operator() = default;
  // `sorted` says that the input comes from the block's ordered index.
  virtual bool Run(RowSource input, bool sorted, Sink sink) = 0;
};

std::unique_ptr<Operator> MakeGroupBy(Machine& machine, const Block& block);
// For a host: a grouping that holds each group's running results, not its rows. Null if a call needs the rows sorted.
std::unique_ptr<Operator> MakeRunningGroups(Machine& machine, const Block& block);
std::unique_ptr<Operator> MakeWindow(Machine& machine, const Block& block);
std::unique_ptr<Operator> MakePick(Machine& machine, const Block& block);

}  // namespace viewkeeper
