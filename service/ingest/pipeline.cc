#include "service/ingest/pipeline.h"

#include <thread>

#include "service/cdc/schema_registry.h"
#include "service/ingest/look_ahead.h"
#include "service/ingest/parcel_queue.h"
#include "service/ingest/parcel_reader.h"
#include "service/ingest/timekeeper.h"
#include "service/metrics/log.h"
#include "service/transactions/transaction_waiters.h"

namespace viewkeeper {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kStopCheckPeriod{100};
// Large commits make catching up fast, so with this many records left an empty queue is no reason to commit.
constexpr int64_t kFarBehindRecords = 10000;
constexpr std::chrono::seconds kCommitPeriodWhileBehind{1};
constexpr std::chrono::seconds kProgressPeriod{1};
constexpr std::chrono::seconds kHoldupPatience{12};  // With until_caught_up.

// Applies parcels, and decides when to commit.
class Writer {
 public:
  Writer(ParcelReader& reader, ParcelQueue& queue, Engine& engine, Monitor& monitor, const IngestOptions& options)
      : reader_(reader),
        queue_(queue),
        look_ahead_(queue),
        engine_(engine),
        monitor_(monitor),
        options_(options),
        timekeeper_(engine, options.pinned_clock_us),
        verified_(options.skip.data_folder) {}

  Result<RecordCounts> Run(const std::atomic<bool>& stop) {
    RETURN_IF_ERROR(Tick());
    const auto must_end = [&] { return is_done_ || (stop && !milestone_.splits_transaction); };
    while (!must_end()) {
      const std::chrono::milliseconds patience = is_tending_ ? std::chrono::milliseconds(0) : kStopCheckPeriod;
      for (size_t left = queue_.Await(patience); left > 0; --left) {
        std::unique_ptr<Parcel> parcel = queue_.Take();
        if (look_ahead_.Advance()) RETURN_IF_ERROR(engine_.ReadAhead(look_ahead_.NextWindow()));
        RETURN_IF_ERROR(Apply(*parcel));
        queue_.Release(std::move(parcel));
        if (must_end()) break;
      }
      RETURN_IF_ERROR(Tick());
      RETURN_IF_ERROR(Tend());
      if (is_tending_ || !IsFarBehind() || Clock::now() - last_commit_ >= kCommitPeriodWhileBehind)
        RETURN_IF_ERROR(Commit());
      if (!has_writes_ && !milestone_.splits_transaction) RETURN_IF_ERROR(timekeeper_.Tend(is_done_));
      ReportProgress();
    }
    if (fault_ && milestone_.splits_transaction) engine_.Abandon(*fault_);
    RETURN_IF_ERROR(Commit());
    if (fault_) return *fault_;
    return committed_;
  }

 private:
  bool IsFarBehind() const { return milestone_.records_left.value_or(kFarBehindRecords) >= kFarBehindRecords; }

  Status Tick() {
    has_writes_ |= engine_.SetWallClock(WallClockUs());
    has_writes_ |= verified_.Collect(engine_);
    // A version that the clock makes must not show part of a transaction.
    if (milestone_.splits_transaction || milestone_.holds_clock) return {};
    const Result<bool> matters = timekeeper_.Tick();
    RETURN_IF_ERROR(matters);
    has_writes_ |= *matters;
    return {};
  }

  Status Tend() {
    is_tending_ = false;
    if (!options_.tend || milestone_.splits_transaction) return {};
    const Result<bool> wrote = options_.tend();
    RETURN_IF_ERROR(wrote);
    has_writes_ |= is_tending_ = *wrote;
    return {};
  }

  Status Apply(const Parcel& parcel) {
    if (!parcel.batch.changes().empty() || !parcel.batch.progress().empty()) {
      const Result<ApplyCounts> counts = engine_.Apply(parcel.batch);
      RETURN_IF_ERROR(counts);
      uncommitted_ += {.applied = counts->applied, .repeats = counts->repeats};
      reader_.NoteGroupsCached(engine_.groups_cached());
      has_writes_ = true;
    }
    for (const SkippedRecord& record : parcel.skipped) RETURN_IF_ERROR(engine_.NoteSkipped(record));
    if (parcel.transactions) {
      engine_.NoteTransactions(*parcel.transactions);
      has_writes_ = true;
    }
    uncommitted_ += parcel.counts;
    if (parcel.milestone.frontier_us > milestone_.frontier_us) {
      engine_.AdvanceFrontier(parcel.milestone.frontier_us, monitor_.TrailAt(parcel.milestone.read_us));
      has_writes_ = true;
    }
    milestone_ = parcel.milestone;
    timekeeper_.Note(milestone_);
    fault_ = parcel.fault;
    NoteHoldup(parcel);
    owes_settling_ |= milestone_.settles;
    const bool settles = !milestone_.splits_transaction && std::exchange(owes_settling_, false);
    is_done_ = parcel.is_last || fault_ || (settles && options_.until_caught_up);
    if (settles) return Settle();
    return owes_commit_ || engine_.ShouldCommit() ? Commit() : Status();
  }

  void NoteHoldup(const Parcel& parcel) {
    if (!parcel.holdup) {
      if (!std::exchange(held_since_, std::nullopt)) return;
      monitor_.TransactionHeld(std::nullopt);
      return LogText(LogLevel::kInfo, "the source transaction is no longer held back");
    }
    if (!held_since_) {
      held_since_ = Clock::now();
      LogText(LogLevel::kWarning, parcel.holdup->ToString());
    }
    monitor_.TransactionHeld(parcel.holdup);
    if (options_.until_caught_up && !parcel.is_last && Clock::now() - *held_since_ >= kHoldupPatience)
      fault_ = parcel.holdup;
  }

  Status Settle() {
    RETURN_IF_ERROR(Tick());
    RETURN_IF_ERROR(engine_.Settle());
    has_writes_ = true;
    RETURN_IF_ERROR(Commit());
    // A command that ends here gives its own account.
    if (is_done_) return {};
    Log(LogLevel::kInfo, "caught up with the topics, after applying {} changes", committed_.applied);
    if (const std::optional<Error> gap = WhyIncomplete(*engine_.status())) {
      Log(LogLevel::kWarning, "not ready: {}", gap->ToString());
    }
    return {};
  }

  // Puts it off while readers would see part of a source transaction.
  Status Commit() {
    owes_commit_ = milestone_.splits_transaction;
    if (owes_commit_) return {};
    const Clock::time_point start = Clock::now();
    if (std::exchange(has_writes_, false)) {
      RETURN_IF_ERROR(engine_.Commit(look_ahead_.StartOver()));
      monitor_.BatchCommitted(uncommitted_, Clock::now() - start, milestone_.read_us);
    }
    monitor_.transaction_waiters().Tend(*engine_.status());
    committed_ += std::exchange(uncommitted_, {});
    last_commit_ = Clock::now();
    return {};
  }

  void ReportProgress() {
    const Clock::time_point now = Clock::now();
    if (now - last_report_ < kProgressPeriod) return;
    const uint64_t changes = committed_.applied + committed_.repeats + uncommitted_.applied + uncommitted_.repeats;
    const double rate =
        static_cast<double>(changes - changes_reported_) / std::chrono::duration<double>(now - last_report_).count();
    std::string text;
    if (IsFarBehind() && changes > 0) {
      text = fmt::format("catching up: {} changes, {:.0f} a second", changes, rate);
      if (milestone_.records_left) text += fmt::format(", {} records left", *milestone_.records_left);
    }
    ShowProgress(text);
    last_report_ = now;
    changes_reported_ = changes;
  }

  ParcelReader& reader_;
  ParcelQueue& queue_;
  LookAhead look_ahead_;
  Engine& engine_;
  Monitor& monitor_;
  const IngestOptions options_;
  Timekeeper timekeeper_;
  VerifiedNotes verified_;
  Milestone milestone_;
  std::optional<Error> fault_;
  RecordCounts committed_;
  RecordCounts uncommitted_;
  bool has_writes_ = false;
  bool is_tending_ = false;
  bool owes_commit_ = false;
  bool owes_settling_ = false;
  bool is_done_ = false;
  std::optional<Clock::time_point> held_since_;
  Clock::time_point last_commit_ = Clock::now();
  Clock::time_point last_report_ = Clock::now();
  uint64_t changes_reported_ = 0;
};

}  // namespace

Result<RecordCounts> Ingest(RecordSource& source, Engine& engine, Monitor& monitor, const IngestOptions& options,
                            const std::atomic<bool>& stop) {
  const std::span<const TableLayout> tables = engine.schema().tables();
  ParcelQueue queue(tables, options.budget.decoded_queue_bytes());
  ParcelReader reader(source, tables, *engine.status(), options, engine.keeps_history());
  std::thread reading([&] { reader.Run(queue, monitor); });
  Result<RecordCounts> outcome = Writer(reader, queue, engine, monitor, options).Run(stop);
  queue.Close();
  source.Interrupt();
  if (options.formats.registry) options.formats.registry->SetInterrupted(true);
  reading.join();
  if (options.formats.registry) options.formats.registry->SetInterrupted(false);
  ShowProgress("");
  if (!outcome.ok()) monitor.ApplyingStopped(outcome.error());
  return outcome;
}

}  // namespace viewkeeper
