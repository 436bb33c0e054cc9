#include <algorithm>

#include "service/source/doctor.h"
#include "service/source/feed_sql.h"

namespace viewkeeper {
namespace {

constexpr const char* kCheck = "triggers";

// Over a trigger and its clones on partitions; empty if there is none. The other states do not fire on a primary.
constexpr const char* kIsEnabled = R"(
  SELECT bool_and(tgenabled IN ('O', 'A')) FROM pg_trigger
  WHERE tgname = $2 AND (tgrelid = $1::oid OR tgrelid IN (SELECT relid FROM pg_partition_tree($1::oid::regclass))))";

constexpr const char* kEnabledEvents = R"(
  SELECT coalesce(bit_or(tgtype), 0) FROM pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal AND tgenabled IN ('O', 'A'))";

constexpr const char* kDisabledAnnouncers = R"(
  SELECT tgname, tgrelid::regclass FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
  WHERE proname = 'announce_truncate' AND tgenabled NOT IN ('O', 'A'))";

// Bits of pg_trigger.tgtype.
constexpr std::pair<const char*, int64_t> kEvents[] = {{"INSERT", 4}, {"UPDATE", 16}, {"DELETE", 8}, {"TRUNCATE", 32}};

void CheckGenerated(const SourceTables& tables, const SourceTable& fed, const SourceTable& child,
                    const std::string& root, Postgres& source, Findings& findings) {
  const std::string fix =
      "run the output of `viewkeeper source sql --root " + root + "` again, which mends the rows too";
  const Result<RootTree> tree = Catch([&] { return PlanRootTree(tables, {.root = root, .only_fed = true}); });
  if (!tree.ok()) return findings.Fault(kCheck, tree.error().message, fix);
  const auto feed = std::ranges::find(tree->feeds, child.name, &Feed::child);
  if (feed == tree->feeds.end()) {
    return findings.Fault(kCheck, fmt::format("no foreign keys lead from {} to {} any more", child.name.Dotted(), root),
                          "restore them, and " + fix);
  }
  for (const FeedTrigger& trigger : FeedTriggers(*feed)) {
    const SourceTable* table = FindTable(tables, trigger.table);
    const std::string is_enabled = table == nullptr ? "" : source.QueryValue(kIsEnabled, {table->oid, trigger.name});
    if (is_enabled == "t") continue;
    findings.Fault(kCheck,
                   fmt::format("the trigger {} on {} is {}, so {} goes stale", trigger.name, trigger.table.Dotted(),
                               is_enabled.empty() ? "missing" : "disabled", fed.name.Dotted()),
                   fix);
  }
  for (const SourceColumn& column : child.columns) {
    if (fed.FindColumn(column.name) != nullptr) continue;
    findings.Warn("fed-columns",
                  fmt::format("{} lacks the column {} of {}", fed.name.Dotted(), column.name, child.name.Dotted()),
                  fix);
  }
}

// All that can be told of someone else's triggers is whether any would fire.
void CheckHandWritten(const SourceTable& fed, const SourceTable& child, Postgres& source, Findings& findings) {
  const int64_t enabled = source.QueryInteger(kEnabledEvents, {child.oid});
  std::string missed;
  for (const auto& [event, bit] : kEvents) {
    if ((enabled & bit) == 0) missed += (missed.empty() ? "" : " or ") + std::string(event);
  }
  if (missed.empty()) return;
  findings.Fault(
      kCheck,
      fmt::format("{} has no enabled trigger on {}, so {} goes stale", child.name.Dotted(), missed, fed.name.Dotted()),
      "enable its triggers, or replace them with the output of `viewkeeper source sql`");
}

}  // namespace

void ExamineFedTables(const Patient& patient, Postgres& source, Findings& findings) {
  for (const auto& row : source.Query(kDisabledAnnouncers)) {
    findings.Warn(kCheck,
                  fmt::format("the trigger {} on {} is disabled, so shards would miss a truncate", row[0], row[1]),
                  fmt::format("ALTER TABLE {} ENABLE ALWAYS TRIGGER {}", row[1], QuoteName(row[0])));
  }
  for (const SourceTable* fed : patient.StoredTables()) {
    const std::string& name = fed->name.name;
    if (!name.ends_with(kFedSuffix)) continue;
    const SourceTable* child =
        FindTable(patient.tables, {fed->name.schema, name.substr(0, name.size() - kFedSuffix.size())});
    if (child == nullptr) continue;
    const std::string comment = source.QueryValue("SELECT obj_description($1, 'pg_class')", {fed->oid});
    if (comment.starts_with(kFedTableMark)) {
      CheckGenerated(patient.tables, *fed, *child, comment.substr(kFedTableMark.size()), source, findings);
    } else {
      CheckHandWritten(*fed, *child, source, findings);
    }
  }
}

}  // namespace viewkeeper
