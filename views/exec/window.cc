#include <ranges>

#include "views/exec/operator.h"
#include "views/exec/sorter.h"

namespace viewkeeper {
namespace {

struct Stretch {
  size_t begin = 0;
  size_t end = 0;

  bool Holds(size_t position) const { return position >= begin && position < end; }
  friend bool operator==(const Stretch&, const Stretch&) = default;
};

// Computes window functions over one sorted partition. Positions count from its first row.
class Partition {
 public:
  Partition(Machine& machine, Sorter& sorter, const Windowing& windowing)
      : machine_(machine), sorter_(sorter), windowing_(windowing) {}

  void Open(size_t begin, size_t end) {
    first_ = begin;
    size_ = end - begin;
    group_of_.clear();
    group_starts_.clear();
    for (size_t at = begin; at < end;) {
      group_starts_.push_back(at - begin);
      at = sorter_.PeersEnd(at);
      group_of_.resize(at - begin, group_starts_.size() - 1);
    }
    group_starts_.push_back(size_);
  }

  void Compute(const WindowCall& call, Accumulator* accumulator, std::vector<Value>& results) {
    results.clear();
    if (accumulator != nullptr) return Aggregate(call, *accumulator, results);
    for (size_t row = 0; row < size_; ++row) results.push_back(ValueFor(call, row));
  }

 private:
  Value At(size_t row, const ExprPtr& expr) {
    sorter_.Restore(first_ + row);
    return machine_(expr);
  }

  static Value Count(size_t count) { return Value::Int(static_cast<int64_t>(count)); }
  static Value Ratio(size_t part, size_t whole) {
    return Value::Float(whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole));
  }

  // `from + offset`, held within 0 and `limit`.
  static size_t Shift(size_t from, __int128 offset, size_t limit) {
    return static_cast<size_t>(std::clamp<__int128>(from + offset, 0, limit));
  }

  Stretch Peers(size_t row) const { return {group_starts_[group_of_[row]], group_starts_[group_of_[row] + 1]}; }

  Value ValueFor(const WindowCall& call, size_t row) {
    using enum WindowCall::Kind;
    switch (call.kind) {
      case kRowNumber:
        return Count(row + 1);
      case kRank:
        return Count(Peers(row).begin + 1);
      case kDenseRank:
        return Count(group_of_[row] + 1);
      case kPercentRank:
        return Ratio(Peers(row).begin, size_ - 1);
      case kCumeDist:
        return Ratio(Peers(row).end, size_);
      case kNtile:
        return Tile(At(0, call.args[0]), row);
      case kLag:
      case kLead:
        return Neighbour(call, row);
      default:
        return FromFrame(call, row);
    }
  }

  Value Tile(Value count, size_t row) const {
    if (count.is_null()) return {};
    if (count.as_int() <= 0) Throw("22014", "argument of ntile must be greater than zero");
    const size_t small = size_ / static_cast<size_t>(count.as_int());
    const size_t large_tiles = size_ % static_cast<size_t>(count.as_int());
    const size_t in_large = large_tiles * (small + 1);
    return Count(1 + (row < in_large ? row / (small + 1) : large_tiles + (row - in_large) / small));
  }

  Value Neighbour(const WindowCall& call, size_t row) {
    const Value offset = At(row, call.args[1]);
    if (offset.is_null()) return {};
    const __int128 other =
        row + static_cast<__int128>(offset.as_int()) * (call.kind == WindowCall::Kind::kLag ? -1 : 1);
    return other >= 0 && other < size_ ? At(static_cast<size_t>(other), call.args[0]) : At(row, call.args[2]);
  }

  Value FromFrame(const WindowCall& call, size_t row) {
    int64_t wanted = 1;
    if (call.kind == WindowCall::Kind::kNthValue) {
      const Value nth = At(row, call.args[1]);
      if (nth.is_null()) return {};
      wanted = nth.as_int();
      if (wanted <= 0) Throw("22016", "argument of nth_value must be greater than zero");
    }
    const Stretch frame = FrameOf(call.frame, row);
    for (size_t i = 0; i < frame.end - frame.begin; ++i) {
      const size_t other = call.kind == WindowCall::Kind::kLastValue ? frame.end - 1 - i : frame.begin + i;
      if (!Excluded(call.frame, row, other) && --wanted == 0) return At(other, call.args[0]);
    }
    return {};
  }

  // A frame that only grows, as a running total's does, adds just its new rows.
  void Aggregate(const WindowCall& call, Accumulator& accumulator, std::vector<Value>& results) {
    const bool excludes = call.frame.exclusion != WindowFrame::Exclusion::kNone;
    std::vector<Value> arguments(call.aggregate.args.size());
    Stretch added;
    for (size_t row = 0; row < size_; ++row) {
      const Stretch frame = FrameOf(call.frame, row);
      const bool goes_on = row > 0 && !excludes && frame.begin == added.begin && frame.end >= added.end;
      if (goes_on && frame == added) {
        results.push_back(results.back());
        continue;
      }
      if (!goes_on) accumulator.Reset();
      for (size_t other = goes_on ? added.end : frame.begin; other < frame.end; ++other) {
        sorter_.Restore(first_ + other);
        if (Excluded(call.frame, row, other) || (call.filter && !machine_(call.filter).is_true())) continue;
        for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = machine_(call.aggregate.args[i]);
        accumulator.Add(arguments.data(), machine_.context);
      }
      added = frame;
      results.push_back(accumulator.Finish(machine_.context));
    }
  }

  bool Excluded(const WindowFrame& frame, size_t row, size_t other) const {
    using enum WindowFrame::Exclusion;
    if (other == row) return frame.exclusion == kCurrentRow || frame.exclusion == kGroup;
    return (frame.exclusion == kGroup || frame.exclusion == kTies) && Peers(row).Holds(other);
  }

  Stretch FrameOf(const WindowFrame& frame, size_t row) {
    const size_t begin = Edge(frame.mode, frame.start, row, false);
    return {begin, std::max(begin, Edge(frame.mode, frame.end, row, true))};
  }

  size_t Edge(WindowFrame::Mode mode, const FrameBound& bound, size_t row, bool is_end) {
    if (bound.kind == FrameBound::Kind::kUnbounded) return is_end ? size_ : 0;
    const bool has_offset = bound.kind == FrameBound::Kind::kOffset;
    const __int128 shift = static_cast<__int128>(has_offset ? bound.offset : 0) + (is_end ? 1 : 0);
    if (mode == WindowFrame::Mode::kRows) return Shift(row, shift, size_);
    if (mode == WindowFrame::Mode::kGroups || !has_offset)
      return group_starts_[Shift(group_of_[row], shift, group_starts_.size() - 1)];
    const Value edge = At(row, bound.edge);
    const auto is_before_edge = [&](size_t other) {
      const int order = CompareInOrder(bound.edge->type, windowing_.order[0].order, At(other, bound.position), edge);
      return is_end ? order <= 0 : order < 0;
    };
    const auto rows = std::views::iota(size_t{0}, size_);
    return static_cast<size_t>(std::ranges::partition_point(rows, is_before_edge) - rows.begin());
  }

  Machine& machine_;
  Sorter& sorter_;
  const Windowing& windowing_;
  size_t first_ = 0;
  size_t size_ = 0;
  std::vector<size_t> group_of_;      // Rows that sort equal are one group.
  std::vector<size_t> group_starts_;  // And last, the partition's size.
};

class WindowOperator : public Operator {
 public:
  WindowOperator(Machine& machine, const Block& block)
      : machine_(machine),
        windowing_(*block.windowing),
        sorter_(machine, block, windowing_.partition, windowing_.order),
        partition_(machine, sorter_, windowing_),
        results_(windowing_.calls.size()) {
    for (const WindowCall& call : windowing_.calls) {
      accumulators_.push_back(call.kind == WindowCall::Kind::kAggregate ? call.aggregate.make(call.aggregate)
                                                                        : nullptr);
    }
  }

  bool Run(RowSource input, bool sorted, Sink sink) override {
    sorter_.Clear();
    int64_t place = 0;
    input([&] {
      sorter_.Add();
      return !sorted || NeedsMoreRows(place);
    });
    sorter_.Sort();
    for (size_t begin = 0, end = 0; begin < sorter_.size(); begin = end) {
      end = sorter_.PartitionEnd(begin);
      partition_.Open(begin, end);
      for (size_t i = 0; i < results_.size(); ++i)
        partition_.Compute(windowing_.calls[i], accumulators_[i].get(), results_[i]);
      for (size_t row = begin; row < end; ++row) {
        sorter_.Restore(row);
        for (size_t i = 0; i < results_.size(); ++i) machine_[windowing_.calls[i].slot] = results_[i][row - begin];
        if (!sink()) return false;
      }
    }
    return true;
  }

 private:
  // For rows that come in order. `place` follows the first call's value, which `having` holds to `rows_needed`.
  bool NeedsMoreRows(int64_t& place) const {
    const WindowCall::Kind kind = windowing_.calls[0].kind;
    const size_t rows = sorter_.size();
    if (kind == WindowCall::Kind::kRowNumber) return ++place < *windowing_.rows_needed;
    if (rows == 1 || sorter_.PeersEnd(rows - 2) != rows)
      place = kind == WindowCall::Kind::kRank ? static_cast<int64_t>(rows) : place + 1;
    return place <= *windowing_.rows_needed;
  }

  Machine& machine_;
  const Windowing& windowing_;
  Sorter sorter_;
  Partition partition_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::vector<std::vector<Value>> results_;
};

}  // namespace

std::unique_ptr<Operator> MakeWindow(Machine& machine, const Block& block) {
  return std::make_unique<WindowOperator>(machine, block);
}

}  // namespace viewkeeper
