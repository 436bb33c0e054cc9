#include "views/maintain/completeness.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr std::string_view kBootstrap = "run `viewkeeper bootstrap --source URL` to load the tables from the source";

Error Incomplete(std::string message) {
  return MakeError(sqlstate::kWrongState, "{}", message)
      .WithHint(fmt::format("{}, or pass --assume-complete if you know that the topics hold every row", kBootstrap));
}

}  // namespace

bool SpeaksFor(const SourceLedger& ledger, uint32_t id, uint32_t table) {
  const SourceLedger::Snapshot& snapshot = ledger.snapshot(id);
  return snapshot.direct || ledger.Feeds(ledger.runs[snapshot.run].connector, table);
}

std::optional<Error> WhyIncomplete(const SourceLedger& ledger, std::span<const TableLayout> tables) {
  if (ledger.load)
    return MakeError(sqlstate::kWrongState, "a bootstrap was begun and not finished").WithHint(std::string(kBootstrap));
  // An outbox is only ever added to, so its topic holds it whole.
  bool are_all_outboxes = !tables.empty();
  for (uint32_t table = 0; are_all_outboxes && table < tables.size(); ++table)
    are_all_outboxes = ledger.IsOutbox(table);
  if (!are_all_outboxes && std::ranges::none_of(ledger.snapshots, &SourceLedger::Snapshot::settled)) {
    return Incomplete("no finished snapshot has been seen, so rows that have not changed lately may be missing");
  }
  for (uint32_t table = 0; table < tables.size(); ++table) {
    const std::string name = tables[table].QualifiedName();
    if (ledger.tables[table].doubtful) {
      return Incomplete(fmt::format(
          "the latest snapshot has no rows of {}, which holds older ones: it was either left out or emptied", name));
    }
    if (ledger.tables[table].may_hold_truncated) {
      return MakeError(sqlstate::kWrongState,
                       "a partition of {} was truncated, and the table holds older rows whose partition is not known",
                       name)
          .WithHint(std::string(kBootstrap));
    }
    bool vouched = ledger.tables[table].runs.empty();
    for (uint32_t id = 1; id <= ledger.snapshots.size(); ++id)
      vouched |= ledger.snapshot(id).settled && SpeaksFor(ledger, id, table);
    if (!vouched && !ledger.IsOutbox(table))
      return Incomplete(fmt::format("the connector that feeds {} has sent no finished snapshot", name));
  }
  for (const SourceLedger::Partition& partition : ledger.partitions) {
    const auto makes_up_for_it = [&](const SourceLedger::Snapshot& snapshot) {
      return snapshot.settled && snapshot.first_sent_us > partition.lost_before_us;
    };
    if (partition.lost_before_us != 0 && std::ranges::none_of(ledger.snapshots, makes_up_for_it)) {
      return Incomplete(
          fmt::format("Kafka had dropped the first records of topic {} partition {}, and no whole snapshot follows",
                      partition.topic, partition.number));
    }
  }
  return std::nullopt;
}

}  // namespace viewkeeper
