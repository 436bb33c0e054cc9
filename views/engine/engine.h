#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "views/base/memory_budget.h"
#include "views/engine/schema.h"
#include "views/engine/store_status.h"
#include "views/engine/view_reader.h"
#include "views/maintain/change.h"
#include "views/maintain/feed_options.h"
#include "views/maintain/source_snapshot.h"
#include "views/store/store.h"

namespace viewkeeper {

class FeedExchange;
struct SkippedRecord;

struct EngineOptions {
  MemoryBudget budget;
  bool assume_complete = false;
  int64_t clock_us = 0;  // From 1970: what a new store's view clock starts at.
  FeedOptions feed;
  bool forgets_columns = false;  // A new schema drops the stored columns and tables that it does not read.
  bool will_load = false;        // BeginLoad() follows, so a new schema may need what was never stored.
};

// Keeps a schema's views in a store. It has no threads and no clock. One thread writes; Read(), status(), schema() and
// SizeOnDisk() may be called from any. After a failed write every later one fails too, and reads go on.
class Engine {
 public:
  // A store that was made for another schema goes on under that, and changes to this one as by ChangeSchema().
  // Refuses, with the reason, a newer format and a change that takes a bootstrap.
  static Result<std::unique_ptr<Engine>> Open(const Schema& schema, std::unique_ptr<Store> store,
                                              const EngineOptions& options);
  ~Engine();  // Abandons what is not committed. Requires: no ViewReader from Read() is alive.

  // Adds changes to the open transaction, in any order across partitions. The batch may be reused afterwards.
  // It may be for the tables of any schema that this engine has served.
  Result<ApplyCounts> Apply(const ChangeBatch& batch);

  // Begins to read the rows that these batches will need, in the background. Apply() has them at hand after the next
  // call of this or of Commit(). It only saves time.
  using Batches = std::span<const ChangeBatch* const>;
  Status ReadAhead(Batches upcoming);

  // Whether the open transaction has grown to the size at which committing is cheaper than going on.
  bool ShouldCommit() const;

  // States that every partition has been applied up to an end that was observed after the last snapshot row was read.
  // Only then can a finished snapshot remove the rows that it lacks, the store count as complete, and hidden rows be
  // dropped for good.
  Status Settle();

  // Whether retention hides rows that are still stored.
  bool AwaitsPurging() const;
  // The part of Settle() that drops them. Requires: every partition has been applied up to a recent end.
  Status Purge();

  // Keeps the record with the next commit, and gives a ViewStatus::doubt to each view that it could affect.
  Status NoteSkipped(const SkippedRecord& record);
  // States that the view with this doubt has been found equal to the source. The next commit clears it.
  void NoteVerified(uint64_t doubt);

  // Records StoreStatus::transactions with the next commit. The engine does not read it.
  void NoteTransactions(std::string state);
  // Gives up the open transaction: every later write fails with `cause`.
  void Abandon(const Error& cause);

  // Records StoreStatus::has_heartbeats with the next commit.
  void NoteHeartbeats();

  // Records StoreStatus::frontier_us with the next commit. It never moves back.
  void AdvanceFrontier(int64_t source_time_us, const FrontierTrail& trail = {});

  // Moves the view clock, in µs from 1970. Moving it back recomputes every view that reads it.
  Status SetClock(int64_t time_us);
  int64_t clock_us() const;
  // When the clock alone may next change something.
  std::optional<int64_t> next_timer_us() const;

  // Gives the time, in µs from 1970, by which the feed and history age. Says whether they now need a commit.
  bool SetWallClock(int64_t time_us);
  // If so, changes must come in the source's commit order for each transaction to leave its own versions.
  bool keeps_history() const;
  FeedExchange& feed_exchange() const;  // For any thread.

  // Brings the views up to date and publishes rows, views, indexes and offsets together. Writes nothing if nothing
  // changed. The rows of the `upcoming` batches are read while it writes.
  Status Commit(Batches upcoming = {});

  // Begins to build the schema's version beside the one served, in place of any other that is being built. The first
  // Commit() after RebuildSome() has finished it swaps the two. A refusal changes nothing.
  Status ChangeSchema(const Schema& schema);
  // Records StoreStatus::schema_refusal with the next commit.
  void NoteRefusal(Error why);
  // Whether RebuildSome() has work: building, applying new rules of retention, or freeing an old version's space.
  bool AwaitsRebuilding() const;
  // Does a few milliseconds of that, in the open transaction.
  Status RebuildSome();
  // Whether another call can get any further before a commit.
  bool CanRebuildMore() const;
  // Whether the served version cannot take changes, so that the next write would first build and commit the new one.
  bool MustRebuildFirst() const;
  // The one being built, or else the one served.
  const Schema& next_schema() const;

  // Whether rows that retention has dropped may still lie in the store's files.
  bool AwaitsScrubbing() const;
  // Commits, and has the store erase them. Unless told to wait it may only begin: call it again while IsScrubbing().
  Status Scrub(bool wait);
  bool IsScrubbing() const;

  // Loading straight from the source, in place of a Debezium snapshot. Rows are then applied as kSnapshot changes with
  // no offset. A load that was cut short goes on with `resume`, in a new source snapshot. FinishLoad() removes the rows
  // that were not loaded; from then on, events that the snapshots already held count as repeats.
  Status BeginLoad(const SourceSnapshot& snapshot, bool resume);
  Status FinishLoad();
  // The loader's own note of how far it is, stored with the next commit. Absent unless a load is unfinished.
  void SetLoadBookmark(std::string bookmark);
  std::optional<std::string> load_bookmark() const;

  // The work done since opening. Writer thread only.
  uint64_t keys_recomputed() const;
  // How many groups of source rows fit the cache, or 0 while all do. Writer thread only.
  size_t groups_cached() const;

  // The last commit.
  Result<ViewReader> Read() const;
  std::shared_ptr<const StoreStatus> status() const;
  uint64_t SizeOnDisk() const;
  int64_t schema_version() const;  // As in status(), but takes no lock.
  // Both are valid as long as the engine.
  const Schema& schema() const;
  const Schema& SchemaOf(const ViewReader& reader) const;

 private:
  class Impl;
  explicit Engine(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace viewkeeper
