#include "service/ingest/commit_order.h"

#include <cstdlib>
#include <utility>

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;

bool IsSnapshot(const ChangeHeader& header) {
  return header.op == Op::kSnapshot || header.op == Op::kIncrementalSnapshot;
}

// A snapshot row has no commit, so it goes where it was sent. But either clock may be set back, and a restore sets back
// the log, so two of the three decide.
bool WasSentAfter(const ChangeHeader& change, const ChangeHeader& other, bool share_log) {
  const auto vote = [](auto left, auto right) {
    return static_cast<int>(left > right) - static_cast<int>(left < right);
  };
  const int votes = vote(change.sent_ns, other.sent_ns) + vote(change.position.time_us, other.position.time_us) +
                    (share_log ? vote(change.position.commit_order, other.position.commit_order) : 0);
  if (votes != 0) return votes > 0;
  return std::pair(change.sent_ns, !IsSnapshot(change)) > std::pair(other.sent_ns, !IsSnapshot(other));
}

}  // namespace

bool IsOneTransaction(const SourcePosition& left, const SourcePosition& right) {
  return left.transaction == right.transaction && left.time_us == right.time_us;
}

bool CommitsAfter(const ChangeHeader& change, const ChangeHeader& other, bool share_connector) {
  const bool share_log = share_connector && change.log == other.log;
  const SourcePosition& mine = change.position;
  const SourcePosition& theirs = other.position;
  if (IsSnapshot(change) || IsSnapshot(other)) return WasSentAfter(change, other, share_log);
  if (share_log && IsOneTransaction(mine, theirs))
    return std::pair(mine.change_order, change.op != Op::kDelete) >
           std::pair(theirs.change_order, other.op != Op::kDelete);
  if (!share_log || change.follows_no_commit || other.follows_no_commit || mine.commit_order == theirs.commit_order)
    return std::pair(mine.time_us, change.sent_ns) > std::pair(theirs.time_us, other.sent_ns);
  const bool by_log = mine.commit_order > theirs.commit_order;
  if (by_log == (mine.time_us > theirs.time_us) || std::abs(mine.time_us - theirs.time_us) <= kCommitSkewUsMax)
    return by_log;
  // The source was restored, or its clock was set back.
  return change.sent_ns > other.sent_ns;
}

}  // namespace viewkeeper
