#include "service/transactions/transaction_ids.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr uint64_t kEpoch = uint64_t{1} << 32;

}  // namespace

uint64_t TransactionIds::Widen(uint32_t id) const {
  if (ranges_.empty()) return kEpoch + id;
  const uint64_t newest = ranges_.back().end;
  return newest + static_cast<int32_t>(id - static_cast<uint32_t>(newest));
}

void TransactionIds::Add(uint32_t id) {
  const uint64_t wide = Widen(id);
  if (!ranges_.empty() && ranges_.back().end == wide) {
    ++ranges_.back().end;
  } else {
    AddRange({wide, wide + 1});
  }
}

void TransactionIds::AddRange(Range range) {
  const auto first = std::ranges::lower_bound(ranges_, range.first, {}, &Range::end);
  const auto last = std::ranges::upper_bound(ranges_, range.end, {}, &Range::first);
  if (first != last) range = {std::min(range.first, first->first), std::max(range.end, std::prev(last)->end)};
  ranges_.insert(ranges_.erase(first, last), range);
  // The first may stand for all that a snapshot showed.
  if (ranges_.size() > kRangesMax) ranges_.erase(ranges_.begin() + 1, ranges_.begin() + kRangesMax / 2);
}

void TransactionIds::AddFinished(std::string_view snapshot) {
  std::vector<uint64_t> numbers;
  for (const absl::string_view part : absl::StrSplit(std::string(snapshot), absl::ByAnyChar(":,"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(part, &numbers.emplace_back())) return;
  }
  if (numbers.size() < 2) return;
  const uint64_t xmin = numbers[0];
  const uint64_t xmax = numbers[1];
  // Now xmin, the running ids and xmax: what lies between two of them has finished.
  std::rotate(numbers.begin() + 1, numbers.begin() + 2, numbers.end());
  if (!std::ranges::is_sorted(numbers) || xmax - xmin >= kEpoch / 2) return;
  const uint64_t shift = Widen(static_cast<uint32_t>(xmax)) - xmax;
  uint64_t first = 0;
  for (size_t i = 1; i < numbers.size(); ++i) {
    if (first < numbers[i] + shift) AddRange({first, numbers[i] + shift});
    first = numbers[i] + shift + 1;
  }
  horizon_ = xmin;
}

bool TransactionIds::Contains(uint64_t id) const {
  if (has_snapshot() && (id >= kEpoch || horizon_ < kEpoch)) {
    if (id < horizon_) return true;
    if (id - horizon_ >= kEpoch / 2) return false;
  }
  const uint64_t wide = Widen(static_cast<uint32_t>(id));
  const auto found = std::ranges::upper_bound(ranges_, wide, {}, &Range::end);
  return found != ranges_.end() && found->first <= wide;
}

// ids = horizon | number of ranges | for each: distance from the one before | length
void TransactionIds::Append(const TransactionIds& ids, std::string& out) {
  AppendVarint(ids.horizon_, out);
  AppendVarint(ids.ranges_.size(), out);
  uint64_t end = 0;
  for (const Range& range : ids.ranges_) {
    AppendVarint(range.first - end, out);
    AppendVarint(range.end - range.first, out);
    end = range.end;
  }
}

TransactionIds TransactionIds::Read(ByteReader& reader) {
  TransactionIds ids;
  ids.horizon_ = reader.Varint();
  for (uint64_t left = reader.Varint(), end = 0; left > 0; --left) {
    const uint64_t first = end + reader.Varint();
    end = first + reader.Varint();
    ids.ranges_.push_back({first, end});
  }
  return ids;
}

}  // namespace viewkeeper
