#include "views/exec/operator.h"
#include "views/exec/sorter.h"

namespace viewkeeper {
namespace {

// Rows that cannot be among the first are dropped in lots of at least this many.
constexpr uint64_t kSurplusRowsMin = 32;

class PickOperator : public Operator {
 public:
  PickOperator(Machine& machine, const Block& block)
      : pick_(*block.pick),
        hosted_(machine.host != nullptr),
        one_partition_(block.one_partition),
        sorter_(machine, block, pick_.partition, pick_.order),
        first_(static_cast<uint64_t>(pick_.offset)),
        end_(first_ + static_cast<uint64_t>(pick_.limit.value_or(INT64_MAX))) {}

  bool Run(RowSource input, bool sorted, Sink sink) override {
    if (first_ == end_) return true;
    if (one_partition_ && (sorted || pick_.order.empty())) return Stream(input, sink);
    sorter_.Clear();
    input([&] {
      (one_partition_ && end_ == 1 && !hosted_) ? sorter_.KeepFirst() : sorter_.Add();
      if (hosted_ && one_partition_ && sorter_.size() / 2 > std::max(end_, kSurplusRowsMin)) sorter_.Truncate(end_);
      return true;
    });
    sorter_.Sort();
    for (size_t begin = 0, end = 0; begin < sorter_.size(); begin = end) {
      end = sorter_.PartitionEnd(begin);
      for (uint64_t i = first_; i < std::min<uint64_t>(end_, end - begin); ++i) {
        sorter_.Restore(begin + i);
        if (!sink()) return false;
      }
    }
    return true;
  }

 private:
  bool Stream(RowSource input, Sink sink) const {
    uint64_t seen = 0;
    bool wanted = true;
    input([&] {
      if (seen++ >= first_) wanted = sink();
      return wanted && seen < end_;
    });
    return wanted;
  }

  const Pick& pick_;
  bool hosted_;
  bool one_partition_;
  Sorter sorter_;
  uint64_t first_;
  uint64_t end_;
};

}  // namespace

std::unique_ptr<Operator> MakePick(Machine& machine, const Block& block) {
  return std::make_unique<PickOperator>(machine, block);
}

}  // namespace viewkeeper
