#pragma once

#include <deque>
#include <set>
#include <vector>

#include "tests/harness/event.h"
#include "tests/simulation/source.h"

namespace viewkeeper::simulation {

std::string RowJson(TableId table, const Row& row, bool with_placeholder = false);

// Debezium and its topic, in a set-up that is chosen by chance.
class Connector {
 public:
  Connector(World& world, Source& source);

  // Sends one event, unless it has caught up with the source.
  bool Send();
  // Something from a connector's life: a kill, a lost slot, a requested snapshot, a new partition.
  void Disturb();

  const std::vector<std::vector<Event>>& partitions() const { return partitions_; }
  int64_t events_sent() const { return events_sent_; }

  // A table that a start-up snapshot has no rows of may have been left out.
  bool has_skipped_an_empty_table() const { return has_skipped_an_empty_table_; }
  // Whether the event gives up a primary key, and the row's note is not sent with its new one.
  bool HandsOver(const Event& event) const { return event.before != "null" && handover_lsns_.contains(event.lsn); }
  // When the latest snapshot of any kind was read.
  int64_t snapshot_time_us() const { return snapshot_time_us_; }

 private:
  enum class Identity : uint8_t { kDefault, kIndexWithOrder, kFull };

  struct Queued {
    Event event;
    std::optional<int64_t> message_key;  // Without one, it may go to any partition.
  };

  void NewRun();
  void Kill();
  void QueueStartUpSnapshot();
  void QueueRequestedSnapshot(bool incremental);
  void QueueRows(TableId table, Event event, bool filtered);
  void QueueTransaction();
  void QueueChange(const Change& change, Event event);
  int64_t MessageKey(TableId table, const Row& row) const;

  World& world_;
  Source& source_;
  bool keyed_by_order_;
  Identity identity_;
  bool sends_run_ids_;
  std::vector<std::vector<Event>> partitions_;

  std::string run_;
  int runs_ = 0;
  std::deque<Queued> queue_;
  std::optional<Event> last_position_;  // What a blocking snapshot would carry.
  bool in_start_up_ = false;
  size_t first_ = 0;    // In the source's log: the transaction that follows the start-up snapshot,
  size_t stored_ = 0;   // the one that a restart would begin with,
  size_t next_ = 0;     // the one to queue next,
  size_t reached_ = 0;  // and the first that has never been queued.
  int64_t events_sent_ = 0;
  bool has_skipped_an_empty_table_ = false;
  std::set<uint64_t> handover_lsns_;
  int64_t snapshot_time_us_ = 0;
};

}  // namespace viewkeeper::simulation
