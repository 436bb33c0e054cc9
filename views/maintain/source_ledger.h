#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "views/maintain/history.h"
#include "views/maintain/source_snapshot.h"
#include "views/store/store.h"

namespace viewkeeper {

// What the store knows of its sources as a whole: partitions, connector runs, snapshots and truncates. Stamps refer to
// it by number, so entries are only ever added.
struct SourceLedger {
  struct Partition {
    std::string topic;
    int32_t number = 0;
    int64_t lost_before_us = 0;  // Records sent before this may have been dropped unread.
  };

  struct Run {
    std::string connector;
    std::string id;                            // Empty where events carry none, and then it may stand for many runs.
    std::set<uint64_t> first_transactions;     // Streamed with no commit before them.
    int64_t first_change_sent_us = INT64_MAX;  // Among those whose positions do not show which came first.
    int64_t latest_us = 0;                     // The latest source time seen. Not stored.
  };

  struct Feed {
    uint32_t partition = 0;
    uint32_t run = 0;
    uint32_t log = kPostgresLog;
  };

  // With the earliest of its changes that has been read.
  struct Binlog {
    uint32_t log = 0;
    int64_t first_time_us = 0;
    int64_t first_sent_us = 0;
  };

  // One that follows no commit, and so may be a connector's start-up snapshot; or one read straight from the source.
  struct Snapshot {
    uint32_t run = 0;
    SourcePosition position;
    int64_t first_sent_us = 0;
    std::map<uint32_t, int64_t> first_offsets;  // By partition.
    std::set<uint32_t> tables;                  // Those that it has rows of.
    bool finished = false;
    bool hides_end = false;  // It is known to be finished once its connector streams.
    bool settled = false;    // It holds whole tables, and every partition has been read past it.
    std::optional<SourceSnapshot> direct;
  };

  struct Table {
    std::set<uint32_t> runs;              // Those that it has had events from.
    uint32_t floor = 0;                   // The snapshot that removed what was sent before it.
    uint32_t checked = 0;                 // The latest snapshot that left it out and was checked against it.
    bool doubtful = false;                // It holds rows from before that snapshot.
    std::map<uint32_t, Stamp> truncates;  // The newest, by table part.
    int64_t parked = 0;
    bool may_hold_truncated = false;  // It holds rows of no known part from before the truncate of one.
  };

  struct Load {
    uint32_t first_snapshot = 0;
    uint32_t snapshot = 0;
    uint32_t origin = 0;
    std::string bookmark;  // Empty if it cannot be resumed.
  };

  std::vector<Partition> partitions;
  std::vector<Run> runs;
  std::vector<Feed> origins;
  std::vector<Binlog> binlogs;
  std::vector<Snapshot> snapshots;
  std::vector<Table> tables;
  std::optional<Load> load;  // One that has begun and not finished.
  bool unsettled = false;    // Something is known of a finished snapshot that has not been acted on.
  bool dirty = false;        // Not stored.

  // Storage faults are thrown.
  static SourceLedger Read(StoreReader& store, size_t table_count);
  void WriteIfDirty(Store& store);

  uint32_t PartitionId(const std::string& topic, int32_t number);
  uint32_t RunId(const std::string& connector, const std::string& id);
  uint32_t OriginId(const Origin& origin);

  // Notes what the event shows of its source, and gives its stamp. `origin` is from OriginId().
  Stamp Admit(const ChangeBatch::Change& change, uint32_t origin);

  // Rows read straight from the source belong to a run of their own, which a resumed load goes on with.
  void BeginLoad(const SourceSnapshot& direct, bool resume);
  Stamp AdmitLoaded(const ChangeBatch::Change& change);
  void FinishLoad();

  bool Feeds(const std::string& connector, uint32_t table) const;
  bool IsOutbox(uint32_t table) const;
  const Snapshot& snapshot(uint32_t id) const { return snapshots.at(id - 1); }
  // Whether it holds whole tables. A blocking snapshot may look alike, but be filtered.
  bool IsStartUp(uint32_t id) const;

 private:
  uint32_t FeedId(Feed feed);
  void AdmitOtherLogsChange(const Stamp& stamp);
  void EndSnapshotsBefore(const Stamp& change);
  uint32_t AdmitSnapshotRow(const ChangeBatch::Change& change, const Stamp& stamp);
};

}  // namespace viewkeeper
