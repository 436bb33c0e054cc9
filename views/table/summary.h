#pragma once

#include <string>
#include <vector>

#include "views/table/bag.h"
#include "views/table/relation.h"

namespace viewkeeper {

// A Grouping kept by deltas: a group for each key, from which the results are read in a few steps however many rows
// it stands for. Every value is a BagEntry.
//
//   0x00 | error                             rows for which the SQL fails
//   0x01 | the grouping's keys, as a row     all others; equal keys may be spelled in several ways, as 1.0 and 1.00
//   0x02 | call | scale                      rows counted or summed, with their sum; a sum has the largest scale left
//   0x03 | call | sort key [| value]         each value, for a minimum, a maximum or DISTINCT
class Summary : public RowListener {
 public:
  Summary(GroupCache& cache, const SummaryPlan& plan, Relation& relation, const Conventions& conventions);

  // Sets the grouping's slots, or returns false if no row has the key. Throws the error of any row that has.
  bool Read(std::string_view key, EvalContext& context);

  void Observe(ReadObserver* observer) { observer_ = observer; }
  void OnChange(const RowImage* before, const RowImage* after) override;

 private:
  void Count(const RowImage& row, bool adding);
  void EvaluateInputs();
  void CountCall(Group& group, size_t call, Value argument, bool adding);
  void AddToSum(Group& group, size_t call, Value term, bool adding);
  Value ReadCall(Group& group, size_t call, EvalContext& context);
  std::string& EntryKey(char kind, size_t call);

  const SummaryPlan& plan_;
  GroupSpace& space_;
  ReadObserver* observer_ = nullptr;
  RowEvaluator evaluate_;
  BagWriter bag_;
  std::vector<Value> arguments_;  // For each call; NULL if the row does not count for it.
  std::string key_;
  std::string spelling_;
  std::string entry_key_;
  std::string value_;
};

}  // namespace viewkeeper
