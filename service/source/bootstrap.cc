#include "service/source/bootstrap.h"

#include <algorithm>
#include <chrono>

#include "service/metrics/log.h"
#include "service/source/drift.h"
#include "service/source/table_copier.h"
#include "service/transactions/transaction_state.h"

// There is no gap because Kafka's ends are noted first: a change before them was committed before the snapshot, which
// therefore holds it, and every other change is read from Kafka.

namespace viewkeeper {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kProgressPeriod{200};
constexpr std::chrono::seconds kProgressLogPeriod{10};
constexpr std::chrono::seconds kWritersPatience{5};
constexpr std::chrono::milliseconds kWritersPollPeriod{10};

constexpr const char* kIdentity = R"(
  SELECT concat_ws(' ', system_identifier, timeline_id, current_database())
  FROM pg_control_system(), pg_control_checkpoint())";

constexpr const char* kWriters = R"(
  SELECT coalesce(array_agg(transactionid::text), '{}') FROM pg_locks
  WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND ($1 = '' OR transactionid::text = ANY(nullif($1, '')::text[])))";

constexpr const char* kEstimatedRows = R"(
  SELECT coalesce(sum(greatest(reltuples, 0)), 0)::int8 FROM pg_class
  WHERE relkind = 'r' AND (oid = $1::regclass OR oid IN (SELECT relid FROM pg_partition_tree($1::regclass))))";

void CheckSource(Postgres& source, const Schema& schema) {
  if (source.QueryValue("SELECT pg_is_in_recovery()") == "t") {
    Throw(MakeError(sqlstate::kWrongState, "the source is a standby, which may lack changes that Kafka already has")
              .WithHint("give the primary as --source"));
  }
  Findings findings;
  CheckDrift(schema.tables(), ReadSourceTables(source), findings);
  for (const Finding& finding : findings.all()) {
    if (finding.severity != Finding::Severity::kFault) continue;
    Throw(MakeError(sqlstate::kWrongState, "{}", finding.problem).WithHint(finding.fix));
  }
}

// A commit reaches the log, and so Kafka, before others can see it: by as long as a synchronous standby takes to
// answer.
void AwaitCurrentWriters(Postgres& source) {
  const Clock::time_point deadline = Clock::now() + kWritersPatience;
  for (std::string writers; (writers = source.QueryValue(kWriters, {writers})) != "{}" && Clock::now() < deadline;) {
    std::this_thread::sleep_for(kWritersPollPeriod);
  }
}

// Why an unfinished load cannot go on, or "" if it can.
std::string WhyNotResumable(const LoadBookmark& earlier, const LoadBookmark& fresh,
                            const std::vector<PartitionRange>& ranges) {
  if (earlier.source != fresh.source) return "it read another database";
  for (const PartitionRange& range : ranges) {
    const auto noted = std::ranges::find_if(earlier.handover, [&](const PartitionProgress& partition) {
      return partition.topic == range.topic && partition.partition == range.partition;
    });
    const int64_t offset = noted == earlier.handover.end() ? 0 : noted->next_offset;
    if (offset < range.start || offset > range.end) return "Kafka no longer has the changes since it began";
  }
  return "";
}

// Returns where to start, and whether that goes on with an unfinished load.
std::pair<LoadBookmark, bool> ChooseStart(Postgres& source, const Engine& engine, const BootstrapOptions& options) {
  const std::vector<PartitionRange> ranges = FetchPartitionRanges(options.kafka).OrThrow();
  if (ranges.empty()) Log(LogLevel::kWarning, "Kafka has no topic that --topics names; any that appears is read whole");
  LoadBookmark fresh{.source = source.QueryValue(kIdentity), .began_us = source.NowUs()};
  for (const PartitionRange& range : ranges) fresh.handover.push_back({range.topic, range.partition, range.end});
  if (const std::optional<std::string> stored = engine.load_bookmark(); stored && !options.restart) {
    LoadBookmark earlier = LoadBookmark::Decode(*stored);
    const std::string obstacle = WhyNotResumable(earlier, fresh, ranges);
    if (obstacle.empty()) {
      Log(LogLevel::kInfo, "going on with the unfinished bootstrap");
      return {std::move(earlier), true};
    }
    Log(LogLevel::kWarning, "starting the unfinished bootstrap over, because {}", obstacle);
  }
  AwaitCurrentWriters(source);
  return {std::move(fresh), false};
}

SourceSnapshot OpenSnapshot(Postgres& source, std::span<const TableLayout> tables) {
  // A table with no index on its group is sorted, which the default 4 MB would do in many passes.
  source.Query("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL work_mem = '32MB'");
  // First, because a table that is truncated or rewritten after a snapshot looks empty in it.
  for (const TableLayout& table : tables) source.Query("LOCK " + NameOf(table).Quoted() + " IN ACCESS SHARE MODE");
  SourceSnapshot snapshot;
  snapshot.xmax = source.QueryInteger("SELECT pg_snapshot_xmax(pg_current_snapshot())");
  snapshot.time_us = source.NowUs();
  for (const auto& row : source.Query("SELECT pg_snapshot_xip(pg_current_snapshot())")) {
    snapshot.in_progress.push_back(SourceInteger(row[0]));
  }
  return snapshot;
}

// On a terminal, a line that is rewritten; in any log, a line now and then.
class LoadProgress {
 public:
  LoadProgress(Postgres& source, std::span<const TableLayout> tables) {
    for (const TableLayout& table : tables) estimate_ += source.QueryInteger(kEstimatedRows, {NameOf(table).Quoted()});
  }
  ~LoadProgress() { ShowProgress(""); }

  void Advance(size_t rows) {
    rows_ += static_cast<int64_t>(rows);
    const Clock::time_point now = Clock::now();
    if (now - shown_ < kProgressPeriod) return;
    const double seconds = std::chrono::duration<double>(now - start_).count();
    const std::string text = fmt::format("read {} rows, {:.0f} a second; the tables hold about {}", rows_,
                                         static_cast<double>(rows_) / seconds, std::max(estimate_, rows_));
    shown_ = now;
    ShowProgress(text);
    if (now - logged_ < kProgressLogPeriod) return;
    logged_ = now;
    LogText(LogLevel::kInfo, text);
  }

  int64_t rows() const { return rows_; }

 private:
  int64_t estimate_ = 0;
  int64_t rows_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
  Clock::time_point logged_ = start_;
};

void ApplyAll(TableCopier& copier, Engine& engine, LoadProgress& progress, const std::atomic<bool>& stop) {
  for (bool is_done = false; !is_done;) {
    for (size_t left = copier.parcels().Await(kProgressPeriod); left > 0; --left) {
      std::unique_ptr<Parcel> parcel = copier.parcels().Take();
      if (parcel->fault) Throw(*parcel->fault);
      engine.Apply(parcel->batch).OrThrow();
      engine.SetLoadBookmark(copier.TakeBookmark().Encode());
      progress.Advance(parcel->batch.changes().size());
      is_done = parcel->is_last;
      copier.parcels().Release(std::move(parcel));
      if (engine.ShouldCommit()) engine.Commit().OrThrow();
    }
    if (!stop || is_done) continue;
    engine.Commit().OrThrow();
    Throw(MakeError(sqlstate::kWrongState, "stopped after {} rows", progress.rows())
              .WithHint("run the same command again to go on from here"));
  }
}

}  // namespace

int64_t Bootstrap(Postgres& source, Engine& engine, const BootstrapOptions& options, const std::atomic<bool>& stop) {
  const Schema schema = engine.next_schema();
  CheckSource(source, schema);
  const auto [start, resumes] = ChooseStart(source, engine, options);
  const SourceSnapshot snapshot = OpenSnapshot(source, schema.tables());
  LoadProgress progress(source, schema.tables());
  engine.BeginLoad(snapshot, resumes).OrThrow();
  engine.SetLoadBookmark(start.Encode());
  {
    const ChangeHeader header{.op = ChangeHeader::Op::kSnapshot, .position = {.time_us = snapshot.time_us}};
    TableCopier copier(source, schema, start, header, options.kafka.budget.decoded_queue_bytes(), options.shard.get());
    ApplyAll(copier, engine, progress, stop);
  }
  ChangeBatch handover(schema.tables());
  for (const PartitionProgress& partition : start.handover) handover.SetProgress(partition);
  engine.Apply(handover).OrThrow();
  engine.FinishLoad().OrThrow();
  // The handover may lie within a transaction, which the loaded rows then hold.
  engine.NoteTransactions(TransactionState{.loose_us = start.began_us}.Packed());
  engine.AdvanceFrontier(start.began_us);
  engine.Commit().OrThrow();
  return progress.rows();
}

}  // namespace viewkeeper
