#include "service/source/verify.h"

#include <algorithm>
#include <map>
#include <thread>

#include "service/source/row_tally.h"
#include "service/source/sql_text.h"
#include "service/source/view_query.h"
#include "service/source/view_sides.h"
#include "views/engine/shard_label.h"
#include "views/plan/clock.h"
#include "views/plan/plan.h"
#include "views/store/open_store.h"

// One pass over both sides finds the suspects, most of which are merely changes on their way. Each further round reads
// the suspects from the source, waits until the store has passed that moment, and reads them from the store. A suspect
// is cleared as soon as the store has what the source had just before or just after. It differs only if neither side
// has changed for several rounds in which no other suspect was cleared either: a row that flips between two values may
// look still for a while, but is ever less likely to outlast all the others like it.

namespace viewkeeper {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kSuspectBytesMax = size_t{32} << 20;
constexpr size_t kSuspectOverheadBytes = 256;
constexpr int kStillRounds = 5;
constexpr std::chrono::seconds kStallTime{10};  // A store that commits nothing for so long is not being kept.
constexpr std::chrono::milliseconds kPollPeriod{200};

struct Suspect {
  uint64_t source = 0;  // Sums of the digests of the key's rows.
  uint64_t store = 0;
  int still_rounds = 0;
};

ViewReader OpenReader(const std::string& folder) {
  ViewReader reader = ViewReader::Open(OpenStoreForReading(folder).OrThrow()).OrThrow();
  if (const std::string label = ReadShardLabel(reader.store()); !label.empty()) {
    Throw(MakeError(sqlstate::kNotSupported, "the store has only the rows of {}, so it cannot be compared", label)
              .WithHint("a shard is loaded afresh when its folder is removed"));
  }
  return reader;
}

ViewSides MakeSides(const Catalog& catalog, const View& view, const ViewReader& store, const VerifyOptions& options) {
  const size_t index = store.FindView(view.name).OrThrow();
  const ViewInfo& info = store.views()[index];
  const auto is_same = [](const Field& left, const Field& right) {
    return left.name == right.name && left.type == right.type;
  };
  if (!std::ranges::equal(info.columns, view.columns, is_same)) {
    Throw(MakeError(sqlstate::kWrongState, "the store's view {} has other columns than the schema file's", view.name)
              .WithHint("pass the --schema that the store was made with"));
  }
  return {index, info, store.conventions(), SourceQueryOf(catalog, view, options.pinned_clock_us)};
}

// A value that moves with the clock is refreshed only at each tick, so it may differ until the next.
Clock::duration TimeToRefresh(const Plan& plan, const View& view, const VerifyOptions& options) {
  const auto planned = std::ranges::find(plan.views, &view, [&](const ViewPlan& other) { return &plan.ViewOf(other); });
  const bool reads_clock = std::ranges::any_of(plan.stages, [&](const StagePlan& stage) {
    return stage.reads_clock &&
           (&plan.views[stage.view] == &*planned || std::ranges::count(planned->upstream, stage.view) > 0);
  });
  return reads_clock && !options.pinned_clock_us ? std::chrono::microseconds(kClockTickUs) + kStallTime
                                                 : Clock::duration();
}

class Verification {
 public:
  Verification(ViewSides sides, Postgres& source, const VerifyOptions& options)
      : sides_(std::move(sides)), source_(source), options_(options) {}

  ViewVerdict Run(ViewReader store, Clock::duration time_to_refresh) && {
    verdict_.doubt = store.ReadStatus().OrThrow().views[sides_.index()].doubt;
    FindSuspects(std::move(store));
    refreshed_ = Clock::now() + time_to_refresh;
    deadline_ = refreshed_ + options_.patience;
    if (!suspects_.empty()) Watch();
    if (verdict_.errors > 0) WatchErrors();
    return std::move(verdict_);
  }

 private:
  using Digests = std::map<std::string, uint64_t, std::less<>>;

  void FindSuspects(ViewReader store) {
    RowTally tally;
    sides_.ReadSource(source_, {}, [&](std::string_view key, std::string_view cells) {
      tally.Add(key, DigestOf(cells));
      ++verdict_.source_rows;
    });
    verdict_.errors = sides_.ReadStore(
        store, {}, [&](std::string_view key, std::string_view cells) { tally.Subtract(key, DigestOf(cells)); });
    size_t bytes = 0;
    tally.VisitDifferingKeys([&](std::string_view key) {
      bytes += key.size() + kSuspectOverheadBytes;
      if (bytes <= kSuspectBytesMax) {
        suspects_.emplace(key, Suspect());
      } else {
        ++verdict_.unexamined;
      }
    });
  }

  Names SuspectKeys() const {
    Names keys;
    for (const auto& [key, suspect] : suspects_) keys.push_back(key);
    return keys;
  }

  // Reads the suspects from the store if one is given, and else from the source.
  Digests ReadSuspects(ViewReader* store) const {
    Digests digests;
    const auto add = [&](std::string_view key, std::string_view cells) {
      if (suspects_.contains(key)) digests[std::string(key)] += DigestOf(cells);
    };
    if (store == nullptr) {
      sides_.ReadSource(source_, SuspectKeys(), add);
    } else {
      sides_.ReadStore(*store, SuspectKeys(), add);
    }
    return digests;
  }

  // The store once it has passed the source's present moment, or has stalled. Absent if time runs out first.
  std::optional<ViewReader> AwaitStore() {
    const int64_t wanted_us = source_.NowUs();
    for (;; std::this_thread::sleep_for(kPollPeriod)) {
      ViewReader store = OpenReader(options_.data_folder);
      const int64_t frontier_us = store.ReadStatus().OrThrow().frontier_us;
      if (std::exchange(frontier_us_, frontier_us) != frontier_us) frontier_moved_ = Clock::now();
      verdict_.is_store_stalled =
          frontier_us < wanted_us && Clock::now() - frontier_moved_ >= std::min(kStallTime, options_.patience / 2);
      if (frontier_us >= wanted_us || verdict_.is_store_stalled) return store;
      if (Clock::now() > deadline_) return std::nullopt;
    }
  }

  void Watch() {
    Digests before = ReadSuspects(nullptr);
    int rounds = 0;
    for (int quiet_rounds = 0; !suspects_.empty();) {
      std::optional<ViewReader> store = AwaitStore();
      if (!store) break;
      Digests stored = ReadSuspects(&*store);
      Digests after = ReadSuspects(nullptr);
      const size_t cleared = std::erase_if(suspects_, [&](const auto& entry) {
        return stored[entry.first] == before[entry.first] || stored[entry.first] == after[entry.first];
      });
      for (auto& [key, suspect] : suspects_) {
        const bool was_same = rounds == 0 || (suspect.source == after[key] && suspect.store == stored[key]);
        suspect = {after[key], stored[key], was_same && before[key] == after[key] ? suspect.still_rounds + 1 : 0};
      }
      before = std::move(after);
      ++rounds;
      quiet_rounds = cleared > 0 || (Clock::now() < refreshed_ && !verdict_.is_store_stalled) ? 0 : quiet_rounds + 1;
      const auto is_still = [](const auto& entry) { return entry.second.still_rounds >= kStillRounds; };
      if (quiet_rounds >= kStillRounds && (verdict_.is_store_stalled || std::ranges::all_of(suspects_, is_still)))
        break;
      if (Clock::now() > deadline_ && !verdict_.is_store_stalled) break;
    }
    Judge(rounds);
  }

  void Judge(int rounds) {
    Names shown;
    for (const auto& [key, suspect] : suspects_) {
      if (suspect.still_rounds >= kStillRounds) {
        if (++verdict_.differing <= static_cast<int64_t>(options_.shown_max)) shown.push_back(key);
      } else if (suspect.still_rounds == rounds || verdict_.is_store_stalled) {
        ++verdict_.unexamined;
      } else if (++verdict_.changing <= static_cast<int64_t>(options_.shown_max)) {
        verdict_.shown_changing.push_back(sides_.DescribeKey(key));
      }
    }
    if (!shown.empty()) Show(shown);
  }

  void Show(const Names& keys) {
    std::map<std::string, std::pair<std::string, std::string>, std::less<>> rows;
    for (const std::string& key : keys) rows[key];
    ViewReader store = OpenReader(options_.data_folder);
    sides_.ReadSource(source_, keys, [&](std::string_view key, std::string_view cells) {
      if (const auto row = rows.find(key); row != rows.end()) row->second.first = cells;
    });
    sides_.ReadStore(store, keys, [&](std::string_view key, std::string_view cells) {
      if (const auto row = rows.find(key); row != rows.end()) row->second.second = cells;
    });
    for (const auto& [key, cells] : rows) {
      verdict_.shown.push_back(sides_.DescribeKey(key) + ": " + sides_.DescribeDifference(cells.first, cells.second));
    }
  }

  // The source has just computed the view, so an error that outlasts the changes on their way is a difference.
  void WatchErrors() {
    for (int round = 0; round < kStillRounds && verdict_.errors > 0; ++round) {
      std::optional<ViewReader> store = AwaitStore();
      if (!store) return;
      verdict_.errors = store->ReadStatus().OrThrow().views[sides_.index()].errors;
    }
  }

  const ViewSides sides_;
  Postgres& source_;
  const VerifyOptions& options_;
  std::map<std::string, Suspect, std::less<>> suspects_;
  Clock::time_point refreshed_;
  Clock::time_point deadline_;
  int64_t frontier_us_ = -1;
  Clock::time_point frontier_moved_;
  ViewVerdict verdict_;
};

}  // namespace

ViewVerdict VerifyView(const Schema& schema, const View& view, Postgres& source, const VerifyOptions& options) {
  ViewReader store = OpenReader(options.data_folder);
  source.Query("SELECT set_config('TimeZone', $1, false)", {store.conventions().time_zone_name()});
  Verification verification(MakeSides(schema.catalog(), view, store, options), source, options);
  return std::move(verification).Run(std::move(store), TimeToRefresh(schema.plan(), view, options));
}

}  // namespace viewkeeper
