#include "tests/simulation/simulation.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <iterator>

#include "tests/simulation/views.h"

namespace viewkeeper::simulation {
namespace {

[[noreturn]] void Fail(std::string message) { Throw(Error{.message = std::move(message)}); }

void RequireSame(std::string_view what, Lines actual, const Lines& sorted_expected) {
  std::ranges::sort(actual);
  if (actual == sorted_expected) return;
  Lines extra;
  Lines missing;
  std::ranges::set_difference(actual, sorted_expected, std::back_inserter(extra));
  std::ranges::set_difference(sorted_expected, actual, std::back_inserter(missing));
  Fail(fmt::format("{} has [{}] and lacks [{}]", what, absl::StrJoin(extra, "; "), absl::StrJoin(missing, "; ")));
}

}  // namespace

Simulation::Simulation(const Schema& schema, std::optional<StoreKind> store, uint64_t seed, Counters& counters,
                       bool trace)
    : world_(seed, counters), source_(world_), connector_(world_, source_), replica_(store), trace_(trace) {
  EngineOptions options;
  if (world_.OneIn(2)) {
    world_.Count("tiny memory budget");
    options.budget.total_bytes = size_t{4096} << world_.Below(6);
  }
  replica_.Start(schema, options);
}

void Simulation::Trace(const std::string& step) const {
  if (trace_) fmt::print("{}\n", step);
}

void Simulation::Run(int64_t events) {
  while (connector_.events_sent() < events) {
    RunSource(world_.Below(20));
    offsets_.resize(connector_.partitions().size());
    const int64_t choice = world_.Below(100);
    if (choice < 60) {
      Deliver(world_.Below(offsets_.size()), world_.OneIn(4) ? 1000 : 1 + world_.Below(7));
      if (world_.OneIn(3)) Commit();
    } else if (choice < 63) {
      Crash();
    } else if (choice < 64) {
      Load(true);
    } else if (choice < 65) {
      DeliverAll();
    } else if (choice < 68) {
      CheckAgainstSource();
    }
  }
  CheckAgainstSource();
}

void Simulation::RunSource(int64_t steps) {
  for (; steps > 0; --steps) {
    source_.Step();
    if (world_.OneIn(4)) {
      for (int64_t left = world_.Below(7); left > 0; --left) connector_.Send();
    }
    if (world_.OneIn(80)) connector_.Disturb();
  }
}

void Simulation::Deliver(size_t partition, size_t records) {
  const std::vector<Event>& events = connector_.partitions()[partition];
  for (size_t& offset = offsets_[partition]; records > 0 && offset < events.size(); --records, ++offset) {
    const Event& event = events[offset];
    if (trace_) {
      Trace(fmt::format("{}@{} {} {} {} {} snapshot={} time={} tx={} C={} lsn={} sent={} {}{}", partition, offset,
                        event.op, event.table, event.before, event.after, event.snapshot, event.time_us,
                        event.transaction, event.previous_commit.value_or(0), event.lsn, event.sent_us, event.run,
                        event.has_key_change_header ? " changes key" : ""));
    }
    NoteDelivery(event);
    replica_.Add(event, static_cast<int32_t>(partition), static_cast<int64_t>(offset));
  }
  world_.Count("repeat dropped", replica_.Apply().repeats > 0);
  world_.Count("batch past the memory budget", replica_.engine().ShouldCommit());
}

// The value behind a key change's placeholder can be lost only if the old key's row is replaced before the change is
// read: by a later event from another partition, or by a snapshot that was taken after the change.
void Simulation::NoteDelivery(const Event& event) {
  const auto latest = [&](const std::string& row) -> int64_t& {
    return latest_sent_us_[event.table + row.substr(0, row.find(','))];
  };
  if (connector_.HandsOver(event)) {
    may_have_lost_a_value_ |=
        latest(event.before) > event.sent_us || event.time_us < std::max(connector_.snapshot_time_us(), load_time_us_);
  }
  for (const std::string* row : {&event.before, &event.after}) latest(*row) = std::max(latest(*row), event.sent_us);
}

void Simulation::DeliverAll() {
  offsets_.resize(connector_.partitions().size());
  const auto first = static_cast<size_t>(world_.Below(offsets_.size()));
  for (size_t i = 0; i < offsets_.size(); ++i) Deliver((first + i) % offsets_.size(), SIZE_MAX);
  Trace("settle");
  replica_.engine().Settle().OrThrow();
  Commit();
}

void Simulation::Commit() {
  Trace("commit");
  replica_.engine().Commit().OrThrow();
  committed_offsets_ = offsets_;
  for (size_t table = 0; table < kTableCount; ++table) {
    committed_[table].clear();
    for (const std::string& text : replica_.Dump(fmt::format("all_{}", kTableNames[table]))) {
      const Row row = ParseRow(text);
      committed_[table][row.id] = row;
    }
  }
  world_.Count("change waiting for a value", replica_.engine().status()->changes_waiting > 0);
  const bool items_lie_together =
      std::ranges::any_of(replica_.engine().schema().tables(),
                          [](const TableLayout& table) { return table.name == "items" && table.group != table.key; });
  world_.Count("large group", items_lie_together && std::ranges::count_if(committed_[kItems], [](const auto& item) {
                                                      return item.second.parent == 1 &&
                                                             item.second.note.value_or("").size() > 60;
                                                    }) > 40);
  CheckViews(committed_);
  CheckIndex();
}

void Simulation::Crash() {
  Trace("crash");
  committed_offsets_.resize(offsets_.size());
  world_.Count("crash with uncommitted work", offsets_ != committed_offsets_);
  replica_.Restart();
  std::ranges::fill(offsets_, 0);
  for (const PartitionProgress& progress : replica_.engine().status()->partitions)
    offsets_.at(static_cast<size_t>(progress.partition)) = static_cast<size_t>(progress.next_offset);
  if (offsets_ != committed_offsets_) Fail("the stored offsets are not those of the last commit");
  CheckViews(committed_);
}

SourceSnapshot Simulation::TakeSnapshot() {
  SourceSnapshot snapshot{.time_us = world_.Now(), .xmax = source_.NextTransactionId()};
  for (const Transaction& transaction : source_.open()) snapshot.in_progress.push_back(transaction.id);
  Trace(fmt::format("load at time={} xmax={} without {}", snapshot.time_us, snapshot.xmax,
                    absl::StrJoin(snapshot.in_progress, ",")));
  return snapshot;
}

// As `bootstrap` does it: the topic's ends are noted first, and the rows are read in key order from then on.
void Simulation::Load(bool under_writes) {
  world_.Count("direct load");
  std::vector<size_t> ends;
  for (const std::vector<Event>& partition : connector_.partitions()) ends.push_back(partition.size());
  std::pair<size_t, int64_t> next;
  for (bool resume = false; next.first < kTableCount; resume = true) {
    if (under_writes) RunSource(world_.Below(40));
    replica_.engine().BeginLoad(TakeSnapshot(), resume).OrThrow();
    if (resume) load_time_us_ = world_.Now();
    for (; next.first < kTableCount && !(under_writes && world_.OneIn(100));) {
      const Rows& rows = source_.tables()[next.first];
      const auto row = rows.lower_bound(next.second);
      if (row == rows.end()) {
        next = {next.first + 1, 0};
        continue;
      }
      const auto table = static_cast<TableId>(next.first);
      const Event event{.op = 'r', .table = std::string(kTableNames[table]), .after = RowJson(table, row->second)};
      Trace("  r " + event.table + " " + event.after);
      replica_.Add(event, 0, kNoOffset);
      next.second = row->first + 1;
    }
    replica_.Apply();
    if (next.first == kTableCount) break;
    world_.Count("direct load resumed");
    Commit();
    Crash();
    if (!replica_.engine().status()->incomplete) Fail("a store with half a load says that it is complete");
  }
  offsets_ = ends;
  for (size_t i = 0; i < ends.size(); ++i)
    replica_.SetProgress({"shop", static_cast<int32_t>(i), static_cast<int64_t>(ends[i])});
  replica_.Apply();
  replica_.engine().FinishLoad().OrThrow();
  Commit();
}

void Simulation::CheckAgainstSource() {
  while (connector_.Send()) {
  }
  DeliverAll();
  auto status = replica_.engine().status();
  if (status->incomplete && !connector_.has_skipped_an_empty_table())
    Fail("incomplete: " + status->incomplete->message);
  if (status->changes_waiting > 0 && !may_have_lost_a_value_) {
    const Status rows = Catch([&] { CheckViews(source_.tables()); });
    Fail("a change waits for a value that was sent" + (rows.ok() ? "" : ": " + rows.error().message));
  }
  world_.Count("end with a table in doubt", status->incomplete.has_value());
  world_.Count("end with a value lost", status->changes_waiting > 0);
  if (status->incomplete || status->changes_waiting > 0) {
    Load(false);
    status = replica_.engine().status();
    if (status->incomplete || status->changes_waiting > 0) Fail("a direct load did not make the store complete");
  } else {
    world_.Count("end equal to the source");
  }
  may_have_lost_a_value_ = false;
  CheckViews(source_.tables());
}

void Simulation::CheckViews(const Tables& tables) {
  std::map<std::string, Lines> expected = Recompute(tables);
  std::vector<ViewStatus> views = replica_.engine().status()->views;
  std::ranges::sort(views, {}, &ViewStatus::name);  // The copies of the tables first, as they tell most.
  for (const ViewStatus& view : views) {
    RequireSame(view.name, replica_.Dump(view.name), expected[view.name]);
    if (view.rows != std::ssize(expected[view.name]) || view.errors != 0)
      Fail("the counts of " + view.name + " are wrong");
  }
}

void Simulation::CheckIndex() {
  constexpr uint32_t kTotal = 3;
  ViewReader reader = replica_.engine().Read().OrThrow();
  const size_t view = reader.FindView("order_totals").OrThrow();
  const std::vector<Field>& columns = reader.views()[view].columns;
  const bool descending = world_.OneIn(2);
  RowRequest request{.order = {{kTotal, {descending, descending}}},
                     .limit = static_cast<uint64_t>(1 + world_.Below(9))};
  Lines rows;
  std::vector<std::pair<bool, __int128>> totals;
  const auto visit = [&](RowView row) {
    rows.push_back(RowText(columns, row, reader.conventions()));
    const auto cents =
        ParseRow("0|0||" + RowText({&columns[kTotal], 1}, row.subspan(kTotal), reader.conventions()) + "|").cents;
    totals.emplace_back(!cents, cents.value_or(0));
  };
  while (const auto next = reader.List(view, request, visit).OrThrow().next) request.after = *next;
  if (descending) std::ranges::reverse(totals);
  if (!std::ranges::is_sorted(totals)) Fail("the index of order_totals is out of order");
  Lines by_key = replica_.Dump("order_totals");
  std::ranges::sort(by_key);
  RequireSame("the index of order_totals", rows, by_key);
}

}  // namespace viewkeeper::simulation
