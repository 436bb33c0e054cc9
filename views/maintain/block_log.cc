#include "views/maintain/block_log.h"

#include <utility>
#include <vector>

namespace viewkeeper {
namespace {

constexpr size_t kBlockBytes = size_t{32} << 10;
constexpr size_t kTrimPageBytes = size_t{512} << 10;
// Slack at both limits, so that a log which is at one is not trimmed in every commit.
constexpr int64_t kOverdueUsMax = 1'000'000;
constexpr uint64_t kSlackDivisor = 16;

}  // namespace

void BlockLog::Append(std::string_view item, int64_t now_us) {
  AppendSized(item, items_);
  ++item_count_;
  has_grown_ = true;
  if (items_.size() >= kBlockBytes) WriteBlock(now_us);
}

bool BlockLog::Finish(int64_t now_us) {
  if (item_count_ > 0) WriteBlock(now_us);
  return std::exchange(has_grown_, false);
}

void BlockLog::WriteBlock(int64_t now_us) {
  std::string value;
  AppendSigned(now_us, value);
  AppendVarint(item_count_, value);
  value.append(items_);
  items_.clear();
  state_.next += std::exchange(item_count_, 0);
  const std::string key = LogBlockKey(space_, view_, state_.next);
  store_.Put(key, value).OrThrow();
  if (state_.bytes == 0) state_.oldest_us = now_us;
  state_.bytes += key.size() + value.size();
  bytes_since_trim_ += key.size() + value.size();
}

bool BlockLog::Exceeds(const Limits& limits) const {
  return state_.bytes > limits.bytes_max || (state_.bytes > 0 && state_.oldest_us < limits.oldest_us - kOverdueUsMax);
}

std::optional<int64_t> BlockLog::Trim(const Limits& limits, absl::FunctionRef<void(std::string_view)> on_removal) {
  const uint64_t pages = std::exchange(bytes_since_trim_, 0) / kTrimPageBytes + 2;
  std::optional<int64_t> first_time_us;
  const uint64_t bytes_wanted = limits.bytes_max - limits.bytes_max / kSlackDivisor;
  bool more = Exceeds(limits);
  for (uint64_t page = 0; more && page < pages; ++page) {
    std::vector<std::pair<std::string, std::string>> removed;
    const uint64_t bytes_before = state_.bytes;
    auto cursor = store_.writer_view().Scan(LogRange(space_, view_, state_.first), Direction::kForward);
    while (bytes_before - state_.bytes < kTrimPageBytes && (more = cursor->Next().OrThrow())) {
      const LogBlock block = LogBlock::Read(cursor->key(), cursor->value());
      state_.oldest_us = block.time_us;
      more = block.time_us < limits.oldest_us || state_.bytes > bytes_wanted;
      if (!more) break;
      first_time_us = first_time_us.value_or(block.time_us);
      removed.emplace_back(cursor->key(), block.items);
      state_.first = block.end;
      state_.bytes -= cursor->key().size() + cursor->value().size();
    }
    cursor.reset();
    for (const auto& [key, items] : removed) {
      on_removal(items);
      store_.Delete(key).OrThrow();
    }
  }
  return first_time_us;
}

}  // namespace viewkeeper
