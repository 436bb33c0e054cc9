#pragma once

#include <deque>
#include <string>
#include <vector>

#include "views/base/memory_budget.h"
#include "views/maintain/block_log.h"
#include "views/maintain/feed_exchange.h"
#include "views/maintain/net_changes.h"

namespace viewkeeper {

// Stores the views' changes in the transaction that makes them: for the feed, net of each commit; for history, net of
// each cause. Writer thread only. Storage faults are thrown.
class ChangeRecorder {
 public:
  ChangeRecorder(const Plan& plan, Store& store, const MemoryBudget& budget, const FeedOptions& options,
                 FeedExchange& exchange);

  bool Records(uint32_t view) const { return is_feeding_ || state_.views[view].has_history; }
  // An absent row is empty. `failed` says that the key is now in error.
  void Replace(uint32_t view, std::string_view key, RowView before, RowView after, bool failed);
  // For a view without a key.
  void Count(uint32_t view, RowView row, bool adding);

  bool keeps_history() const { return keeps_history_; }
  const VersionCause& cause() const { return cause_; }
  // Requires: the views have caught up with all that the previous cause did.
  void SetCause(const VersionCause& cause);

  // Says whether a commit would now have something to trim, or a bookmark to store.
  bool SetWallClock(int64_t now_us);
  void NotePurge() { has_purged_ = true; }
  bool ShouldCommit() const { return changes_.IsHalfFull(); }

  // The steps of a commit. Trim() says whether it removed what may be rows that retention has dropped.
  bool Trim();
  // Says whether there is anything to commit. The feed begins with the first commit that `has_caught_up`, so that a
  // first catch-up pays nothing for it. Requires: the views have caught up with the tables.
  bool Finish(bool has_caught_up);
  void NoteCommit();

 private:
  struct Logs {
    BlockLog changes;
    BlockLog versions;
  };

  std::string_view Encode(uint32_t view, RowView row, std::string& bytes) const;
  void WriteVersions();
  void WriteVersion(uint32_t view, std::string_view key, const RowChange& change, bool may_exist);
  void FinishFeed(uint32_t view, uint64_t start, bool begins);
  BlockLog::Limits FeedLimits() const;
  BlockLog::Limits HistoryLimits(size_t view) const;

  const Plan& plan_;
  Store& store_;
  const FeedOptions options_;
  FeedState state_;
  std::deque<Logs> logs_;
  NetChanges changes_;
  NetChanges versions_;
  VersionCause cause_;
  int64_t now_us_;
  bool is_feeding_ = false;
  bool keeps_history_ = false;
  bool has_purged_ = false;
  bool has_writes_ = true;
  bool has_unflushed_versions_ = false;
  std::vector<uint32_t> extended_;  // The views to announce.
  FeedExchange& exchange_;
  std::string before_;
  std::string after_;
  std::string bytes_;
};

}  // namespace viewkeeper
