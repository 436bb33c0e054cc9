#include <algorithm>

#include "service/source/doctor.h"
#include "service/source/drift.h"

namespace viewkeeper {
namespace {

// One row for the table, or for each of its partitions, since those are what the log records.
constexpr const char* kIdentities = R"(
  SELECT c.oid::regclass, relreplident,
         ARRAY(SELECT attname::text FROM pg_index, pg_attribute
               WHERE indrelid = c.oid AND attrelid = c.oid AND attnum = ANY(indkey)
                 AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) @> $2::text[]
  FROM pg_class c
  WHERE relkind = 'r' AND (c.oid = $1::oid OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid::regclass))))";

constexpr const char* kSlots = R"(
  SELECT slot_name, active, wal_status, coalesce(lag, 0)::int8, pg_size_pretty(lag)
  FROM pg_replication_slots,
       pg_wal_lsn_diff(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END,
                       restart_lsn) lag
  WHERE slot_type = 'logical' AND database = current_database() ORDER BY slot_name)";

constexpr const char* kIsPublished = R"(
  SELECT EXISTS (SELECT FROM pg_publication_tables p
                 JOIN pg_namespace n ON n.nspname = schemaname
                 JOIN pg_class c ON (c.relnamespace, c.relname) = (n.oid, tablename)
                 WHERE pubname = $1 AND $2::oid IN (c.oid, pg_partition_root(c.oid)::oid)))";

void CheckWalLevel(Postgres& source, Findings& findings) {
  const std::string level = source.QueryValue("SHOW wal_level");
  if (level == "logical") return;
  findings.Fault("wal-level", "wal_level is " + level + ", so Debezium can read no changes",
                 "ALTER SYSTEM SET wal_level = logical; then restart PostgreSQL");
}

void CheckIdentity(const Patient& patient, const SourceTable& table, Postgres& source, Findings& findings) {
  Names needed = patient.connector ? MessageKey(*patient.connector, table) : Names();
  for (const std::string& column : table.key) {
    if (std::ranges::count(needed, column) == 0) needed.push_back(column);
  }
  for (const auto& row : source.Query(kIdentities, {table.oid, ArrayText(needed)})) {
    if (row[1] == "f" || row[2] == "t") continue;
    findings.Fault("replica-identity",
                   fmt::format("the replica identity of {} lacks some of ({}), so its deletes are lost or misrouted",
                               row[0], ColumnList(needed)),
                   "ALTER TABLE " + row[0] + " REPLICA IDENTITY FULL");
  }
  const char* deferrable = "SELECT conname FROM pg_constraint WHERE conrelid = $1 AND contype = 'p' AND condeferrable";
  if (const std::string name = source.QueryValue(deferrable, {table.oid}); !name.empty()) {
    findings.Fault(
        "deferrable-key",
        "the primary key of " + table.name.Dotted() + " is DEFERRABLE, so two rows may share it for a moment",
        "create the constraint " + QuoteName(name) + " again, as NOT DEFERRABLE");
  }
}

void CheckPublication(const std::string& name, const std::vector<const SourceTable*>& tables, Postgres& source,
                      Findings& findings) {
  const std::vector<Postgres::Row> rows = source.Query(
      "SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate FROM pg_publication WHERE pubname = $1", {name});
  if (rows.empty()) {
    return findings.Fault("publication", "the source has no publication " + name,
                          "run the output of `viewkeeper source sql`, or correct publication.name");
  }
  if (rows[0][0] != "t") {
    findings.Fault("publication", "the publication " + name + " leaves out inserts, updates, deletes or truncates",
                   "ALTER PUBLICATION " + QuoteName(name) + " SET (publish = 'insert, update, delete, truncate')");
  }
  for (const SourceTable* table : tables) {
    if (source.QueryValue(kIsPublished, {name, table->oid}) == "t") continue;
    findings.Fault("publication", "the publication " + name + " lacks " + table->name.Dotted(),
                   "ALTER PUBLICATION " + QuoteName(name) + " ADD TABLE " + table->name.Quoted() +
                       "; then run `viewkeeper bootstrap`");
  }
}

// Without the connector's settings, any logical slot of the database may be the one.
void CheckSlots(const Patient& patient, Postgres& source, uint64_t lag_bytes_max, Findings& findings) {
  const std::string wanted = patient.connector ? patient.connector->Get("slot.name", "debezium") : "";
  bool is_found = false;
  for (const auto& row : source.Query(kSlots)) {
    const std::string& name = row[0];
    if (!wanted.empty() && name != wanted) continue;
    is_found = true;
    const std::string drop = "SELECT pg_drop_replication_slot(" + QuoteLiteral(name) + ")";
    if (row[2] == "lost") {
      findings.Fault("slot-lost", "the slot " + name + " has lost WAL that was never read",
                     drop + "; reset the connector's offsets, so that it takes a new snapshot");
      continue;
    }
    if (row[1] != "t") {
      findings.Fault("slot-inactive", "no connector is reading the slot " + name + ", so WAL piles up",
                     "start the connector; or, if it is gone for good, " + drop);
    }
    if (static_cast<uint64_t>(std::max<int64_t>(SourceInteger(row[3]), 0)) > lag_bytes_max) {
      findings.Fault("slot-lag", fmt::format("the slot {} holds back {} of WAL", name, row[4]),
                     "see that the connector runs and has a heartbeat.action.query, and end any very long transaction");
    }
  }
  if (is_found) return;
  findings.Fault("slot-missing", "the database has no logical replication slot" + (wanted.empty() ? "" : " " + wanted),
                 "start the connector; if it has run before, reset its offsets first, so that it takes a new snapshot");
}

bool StoresAny(const Schema& schema, TypeId id) {
  return std::ranges::any_of(schema.tables(), [&](const TableLayout& table) {
    return std::ranges::any_of(table.columns, [&](const Field& column) { return column.type.id == id; });
  });
}

void CheckConventions(const Schema& schema, Postgres& source, Findings& findings) {
  const Conventions& ours = schema.catalog().conventions;
  const std::string zone = source.QueryValue("SHOW TimeZone");
  const char* differs = R"(
    SELECT bool_or(t AT TIME ZONE $1 <> t::timestamp) FROM generate_series(now() - interval '1 year', now(), '1 week') t)";
  if (StoresAny(schema, TypeId::kTimestampTz) && source.QueryValue(differs, {ours.time_zone_name()}) == "t") {
    findings.Warn(
        "time-zone",
        fmt::format("the source's time zone is {}, and the views' is {}, so dates and printed times may differ", zone,
                    ours.time_zone_name()),
        "pass --time-zone " + zone);
  }
  const std::string locale = source.QueryValue("SELECT datcollate FROM pg_database WHERE datname = current_database()");
  const bool is_plain = locale == "C" || locale == "POSIX" || locale.starts_with("C.");
  if (is_plain != ours.locale().empty() && (StoresAny(schema, TypeId::kText) || StoresAny(schema, TypeId::kVarchar))) {
    findings.Warn("locale", "the source's locale is " + locale + ", so views that order text may differ from it",
                  "pass --locale " + (is_plain ? "C.UTF-8" : locale.substr(0, locale.find('.'))));
  }
}

}  // namespace

void ExamineDatabase(const Patient& patient, Postgres& source, uint64_t slot_lag_bytes_max, Findings& findings) {
  CheckWalLevel(source, findings);
  CheckDrift(patient.schema.tables(), patient.tables, findings);
  const std::vector<const SourceTable*> tables = patient.StoredTables();
  for (const SourceTable* table : tables) CheckIdentity(patient, *table, source, findings);
  ExamineFedTables(patient, source, findings);
  if (patient.connector && patient.connector->Get("plugin.name") == "pgoutput") {
    CheckPublication(patient.connector->Get("publication.name", "dbz_publication"), tables, source, findings);
  }
  CheckSlots(patient, source, slot_lag_bytes_max, findings);
  CheckConventions(patient.schema, source, findings);
}

std::vector<const SourceTable*> Patient::StoredTables() const {
  std::vector<const SourceTable*> found;
  for (const TableLayout& layout : schema.tables()) {
    if (const SourceTable* table = FindTable(tables, NameOf(layout))) found.push_back(table);
  }
  return found;
}

}  // namespace viewkeeper
