#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "views/plan/table_layout.h"
#include "views/value/value.h"

namespace viewkeeper {

// Where a change stands in its source's history. Each kind of source maps its own positions onto these.
struct SourcePosition {
  int64_t time_us = 0;        // From 1970: the commit's time, or a snapshot's.
  uint64_t transaction = 0;   // PostgreSQL: txId.
  uint64_t commit_order = 0;  // Rises with commits. PostgreSQL: the previous commit's LSN, or `lsn` if that is null.
  uint64_t change_order = 0;  // Rises within a transaction. PostgreSQL: lsn.
};

// The kinds of ChangeHeader::log. Any greater number is a hash that names one server's MySQL binlog.
inline constexpr uint32_t kPostgresLog = 0;
inline constexpr uint32_t kLsnOnlyLog = 1;    // PostgreSQL's, from events that lack the previous commit, txId or time.
inline constexpr uint32_t kUnorderedLog = 2;  // The events have no position.
inline constexpr uint32_t kOutboxLog = 3;     // A row never changes, so every later event of it is a repeat.
inline bool IsBinlog(uint32_t log) { return log > kOutboxLog; }

// In a binlog, change_order is the file's number above this many bits of the place in that file.
inline constexpr int kBinlogPlaceBits = 40;

// A partition as written by one run of one connector.
struct Origin {
  std::string topic;
  int32_t partition = 0;
  std::string connector;  // source.name
  std::string run;        // The runId header. Empty if there is none.
};

inline constexpr int64_t kNoOffset = -1;  // For an event that did not come with its Kafka record.

// A change event without its row.
struct ChangeHeader {
  enum class Op : uint8_t { kInsert, kUpdate, kDelete, kTruncate, kSnapshot, kIncrementalSnapshot };

  Op op = Op::kInsert;
  bool follows_no_commit = false;   // The first number in source.sequence is null.
  bool ends_snapshot = false;       // source.snapshot is "last".
  bool hides_snapshot_end = false;  // A row of a snapshot whose last row will not say so.
  bool changes_key = false;         // The delete or the insert of a key change, or one that cannot be told from it.
  uint32_t origin = 0;              // From ChangeBatch::AddOrigin().
  uint32_t table_part = 0;          // A hash, never 0, of the name of the table's partition that the event names.
  uint32_t log = kPostgresLog;      // Positions are compared only within one log of one connector.
  int64_t offset = kNoOffset;
  int64_t sent_ns = 0;  // The envelope's own time.
  SourcePosition position;
};

// How far one partition has been applied.
struct PartitionProgress {
  std::string topic;
  int32_t partition = 0;
  int64_t next_offset = 0;        // The first record not yet applied.
  uint64_t last_record_hash = 0;  // Of the record before it, to notice a re-created topic. 0 if unknown.
  int64_t source_time_us = 0;     // The latest source time seen in it. 0 if none.
  // If Kafka had dropped records before they were first read: the wall clock, in µs from 1970, when that was noticed.
  int64_t trimmed_before_us = 0;
  std::string connector;              // The source.name of its latest change.
  bool deletes_by_tombstone = false;  // It holds flattened rows that do not mark deletes.
};

struct ApplyCounts {
  uint64_t applied = 0;
  uint64_t repeats = 0;  // Dropped, because the row already has this change or a newer one.
};

// Decoded changes on their way to the engine, in the order of each partition. Built on any one thread.
class ChangeBatch {
 public:
  static constexpr uint32_t kNoTable = UINT32_MAX;

  struct Change {
    ChangeHeader header;
    uint32_t table = kNoTable;
    bool has_placeholder = false;
    std::string_view key;
    std::string_view group;  // Empty if unknown: the event is a delete, or left a grouping column out.
    std::string_view row;
  };

  // `tables` outlives the batch.
  explicit ChangeBatch(std::span<const TableLayout> tables) : tables_(tables) {}

  // Returns the same number for an equal origin.
  uint32_t AddOrigin(std::string_view topic, int32_t partition, std::string_view connector, std::string_view run);

  // `row` has a value for each column of the layout, of exactly its type, and is copied. Outside the key, a value may
  // be Value::Unchanged(), or Value::Failed() for a column that the event lacks. A delete needs only its key, and
  // a truncate takes an empty row. An update that changes the key is added as a delete and an insert.
  void Add(const ChangeHeader& header, uint32_t table, RowView row);

  // A change of another batch, with an origin of this one. Its bytes are copied.
  void AddEncoded(Change change);

  // An event of a table that no view reads. It may still end a snapshot, or show of what kind one is.
  void AddPassedOver(const ChangeHeader& header);

  // Committed together with the changes. Replaces what was set for the same partition.
  void SetProgress(const PartitionProgress& progress);

  // Drops all but the first `count` changes. The origins stay.
  void KeepChanges(size_t count);

  // Empties the batch and keeps its memory.
  void Clear();

  std::span<const TableLayout> tables() const { return tables_; }
  std::span<const Change> changes() const { return changes_; }
  std::span<const Origin> origins() const { return origins_; }
  std::span<const PartitionProgress> progress() const { return progress_; }
  size_t bytes() const { return arena_.bytes_reserved() + changes_.size() * sizeof(Change); }

 private:
  std::span<const TableLayout> tables_;
  std::vector<Change> changes_;
  std::vector<Origin> origins_;
  std::vector<PartitionProgress> progress_;
  Arena arena_;
  std::string scratch_;
};

}  // namespace viewkeeper
