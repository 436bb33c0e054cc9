#include "service/source/installation_sql.h"

#include <absl/strings/str_replace.h>

#include "service/cdc/shard_guard.h"
#include "service/source/feed_sql.h"

namespace viewkeeper {
namespace {

constexpr const char* kOpening = R"(SET client_encoding = 'UTF8';
SET client_min_messages = warning;
SET default_transaction_isolation = 'read committed';
SET statement_timeout = 0;
BEGIN;
)";

constexpr const char* kLockTables = R"(
DECLARE
  existing text := (SELECT string_agg(to_regclass(name)::text, ', ') FROM unnest({tables}) name);
BEGIN
  FOR attempt IN 1..300 LOOP
    BEGIN
      SET LOCAL lock_timeout = '100ms';
      EXECUTE 'LOCK TABLE ' || existing;
      SET LOCAL lock_timeout = DEFAULT;
      RETURN;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      PERFORM pg_sleep(0.05 + random() / 10);
    END;
  END LOOP;
  RAISE 'could not lock %', existing USING HINT = 'Wait for the long transactions on these tables, and run this again.';
END
)";

constexpr const char* kProcedures = R"(
-- Gives a fed table the columns of the view that says what it should hold.
CREATE PROCEDURE {home}.shape_fed_table(schema_name text, table_name text, wanted regclass, key text[], mark text)
LANGUAGE plpgsql AS $sql$
DECLARE
  fed text := format('%I.%I', schema_name, table_name);
  key_list text := (SELECT string_agg(quote_ident(name), ', ') FROM unnest(key) name);
  current_key text;
  has_rows boolean;
  change text;
BEGIN
  EXECUTE format('CREATE TABLE IF NOT EXISTS %s AS SELECT * FROM %s WITH NO DATA', fed, wanted);
  EXECUTE format('SELECT EXISTS (SELECT FROM %s)', fed) INTO has_rows;
  IF has_rows AND obj_description(fed::regclass, 'pg_class') IS DISTINCT FROM mark THEN
    RAISE '% already holds rows that this script did not put there', fed
      USING HINT = 'Drop the triggers that feed it, then rename or empty it.';
  END IF;
  EXECUTE format('COMMENT ON TABLE %s IS %L', fed, mark);
  FOR change IN
    WITH columns AS (
      SELECT attrelid, attnum, attname, format_type(atttypid, atttypmod) AS type,
             CASE WHEN attcollation <> 0 THEN 'COLLATE ' || attcollation::regcollation END AS collated
      FROM pg_attribute WHERE attrelid IN (wanted, fed::regclass) AND attnum > 0 AND NOT attisdropped)
    SELECT CASE WHEN f.attname IS NULL THEN format('ADD %I %s %s', attname, w.type, w.collated)
                WHEN w.attname IS NULL THEN format('DROP %I', attname)
                ELSE format('ALTER %1$I TYPE %2$s %3$s USING %1$I::%2$s', attname, w.type, w.collated) END
    FROM (SELECT * FROM columns WHERE attrelid = wanted) w
    FULL JOIN (SELECT * FROM columns WHERE attrelid <> wanted) f USING (attname)
    WHERE (w.type, w.collated) IS DISTINCT FROM (f.type, f.collated) ORDER BY w.attnum
  LOOP
    EXECUTE format('ALTER TABLE %s %s', fed, change);
  END LOOP;
  SELECT pg_get_constraintdef(oid) INTO current_key FROM pg_constraint WHERE conrelid = fed::regclass AND contype = 'p';
  IF current_key IS NULL THEN
    EXECUTE format('ALTER TABLE %s ADD PRIMARY KEY (%s)', fed, key_list);
  ELSIF current_key <> format('PRIMARY KEY (%s)', key_list) THEN
    RAISE '% has %, but its source has (%)', fed, current_key, key_list USING HINT = 'Drop it, and run this again.';
  END IF;
END
$sql$;

-- Runs a statement after filling in lists of a view's columns, the first few of which are the root's id.
CREATE PROCEDURE {home}.run_with_columns(wanted regclass, root_columns integer, statement text)
LANGUAGE plpgsql AS $sql$
BEGIN
  EXECUTE (SELECT format(statement,
                         string_agg(format('%I', attname), ', ' ORDER BY attnum),
                         string_agg(format('f.%I', attname), ', ' ORDER BY attnum),
                         string_agg(format('%1$I = excluded.%1$I', attname), ', ' ORDER BY attnum),
                         string_agg(format('%1$I = c.%1$I', attname), ', ' ORDER BY attnum)
                           FILTER (WHERE attnum > root_columns))
           FROM pg_attribute WHERE attrelid = wanted AND attnum > 0);
END
$sql$;

-- Partitions inherit row triggers, but not those on TRUNCATE.
CREATE PROCEDURE {home}.extend_to_partitions(parent regclass, trigger_name text, function_name text)
LANGUAGE plpgsql AS $sql$
DECLARE
  part regclass;
BEGIN
  FOR part IN SELECT relid FROM pg_partition_tree(parent) WHERE level > 0 LOOP
    EXECUTE format('CREATE TRIGGER %I AFTER TRUNCATE ON %s EXECUTE FUNCTION %s()', trigger_name, part, function_name);
  END LOOP;
END
$sql$;
)";

// The row's id is the session's own, so that no writer waits for it.
constexpr const char* kAnnounceTruncates = R"(
-- Debezium sends a truncate to one partition. Every shard reads the heartbeat table, so this tells the others.
ALTER TABLE {heartbeat} ADD COLUMN IF NOT EXISTS {truncated} text;
CREATE FUNCTION {home}.announce_truncate() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $sql$
BEGIN
  INSERT INTO {heartbeat} (id, beat_at, {truncated})
  VALUES (-pg_backend_pid(), now(), TG_TABLE_SCHEMA || '.' || TG_TABLE_NAME);
  DELETE FROM {heartbeat} WHERE id = -pg_backend_pid();
  RETURN NULL;
END
$sql$;
)";

constexpr const char* kPublish = R"(
DECLARE
  part regclass;
BEGIN
  FOR part IN SELECT name::regclass FROM unnest({tables}) name
              UNION SELECT relid FROM unnest({tables}) name, pg_partition_tree(name::regclass) LOOP
    EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', part);
  END LOOP;
  IF NOT EXISTS (SELECT FROM pg_publication WHERE pubname = {name}) THEN
    CREATE PUBLICATION {home};
  END IF;
END
)";

// The heartbeat table may serve another root too.
constexpr const char* kDropTables = R"(
DECLARE
  fed regclass;
BEGIN
  FOR fed IN SELECT objoid FROM pg_description
             WHERE classoid = 'pg_class'::regclass AND objsubid = 0 AND description = {mark} LOOP
    EXECUTE format('DROP TABLE %s', fed);
  END LOOP;
  IF NOT EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = to_regclass({heartbeat_text})) THEN
    DROP TABLE IF EXISTS {heartbeat};
  END IF;
END
)";

std::string Comment(const std::string& text) {
  return "-- " + absl::StrReplaceAll(text, {{"\n", " "}, {"\r", " "}}) + "\n";
}

std::string Fill(const char* text, const RootTree& tree, const std::vector<TableName>& tables = {}) {
  std::string list;
  for (const TableName& table : tables) list += (list.empty() ? "\n    " : ",\n    ") + QuoteLiteral(table.Quoted());
  return absl::StrReplaceAll(text, {{"{home}", QuoteName(tree.InstallationName())},
                                    {"{name}", QuoteLiteral(tree.InstallationName())},
                                    {"{tables}", "ARRAY[" + list + "]"},
                                    {"{mark}", QuoteLiteral(std::string(kFedTableMark) + tree.root.Dotted())},
                                    {"{heartbeat}", kHeartbeatTable.Quoted()},
                                    {"{truncated}", QuoteName(kTruncatedColumn)},
                                    {"{heartbeat_text}", QuoteLiteral(kHeartbeatTable.Quoted())}});
}

std::string Do(const std::string& body) { return "DO " + QuoteBody(body) + ";\n"; }

// Opens the transaction, and drops the triggers and functions of an earlier run.
std::string Opening(const RootTree& tree) {
  std::vector<TableName> tables = tree.Published();
  for (const Feed& feed : tree.feeds) tables.push_back(feed.child);
  return kOpening +
         ("\n" + Comment("Takes every lock or none, and soon gives way, so that no writer deadlocks with it.")) +
         Do(Fill(kLockTables, tree, tables)) + Fill("DROP SCHEMA IF EXISTS {home} CASCADE;\n", tree);
}

std::string TruncateAnnouncements(const RootTree& tree) {
  std::string sql = Fill(kAnnounceTruncates, tree);
  for (const RootedTable& table : tree.routed) {
    sql += fmt::format(
        "CREATE TRIGGER {0} BEFORE TRUNCATE ON {1} EXECUTE FUNCTION {2}.announce_truncate();\n"
        "ALTER TABLE {1} ENABLE ALWAYS TRIGGER {0};\n",
        QuoteName(tree.AnnouncerName()), table.name.Quoted(), QuoteName(tree.InstallationName()));
  }
  return sql;
}

std::string Publication(const RootTree& tree) {
  std::string tables;
  for (const TableName& table : tree.Published()) tables += (tables.empty() ? "\n  " : ",\n  ") + table.Quoted();
  return Comment(
             "With whole old rows in the log, a delete reaches its root's partition and no large value is left out.") +
         Do(Fill(kPublish, tree, tree.Published())) + Fill("ALTER PUBLICATION {home} SET TABLE", tree) + tables +
         Fill(
             ";\nALTER PUBLICATION {home}\n"
             "  SET (publish = 'insert, update, delete, truncate', publish_via_partition_root = true);\n",
             tree);
}

}  // namespace

std::string InstallationSql(const RootTree& tree) {
  std::string sql = Comment("From `viewkeeper source sql`, for the root " + tree.root.Dotted() + ".");
  sql += Comment("Run it with psql, as the tables' owner, and again whenever their columns change.");
  for (const std::string& note : tree.notes) sql += Comment("Note: " + note + ".");
  sql += Opening(tree);
  sql += Fill(
      "CREATE SCHEMA {home};\n"
      "CREATE TABLE IF NOT EXISTS {heartbeat} (\"id\" integer PRIMARY KEY, \"beat_at\" timestamptz NOT NULL, "
      "\"snapshot\" text);\n",
      tree);
  if (!tree.feeds.empty()) sql += Fill(kProcedures, tree);
  for (const Feed& feed : tree.feeds) {
    sql += "\n" + Comment(fmt::format("{} is {} with the root's id ({}), from {}.", feed.fed.name.Dotted(),
                                      feed.child.Dotted(), ColumnList(feed.fed.root_columns), feed.holder.Dotted()));
    sql += FeedSql(tree, feed);
  }
  sql += TruncateAnnouncements(tree);
  sql += Fill("\nREVOKE ALL ON ALL ROUTINES IN SCHEMA {home} FROM PUBLIC;\n\n", tree) + Publication(tree) + "COMMIT;\n";
  for (const Feed& feed : tree.feeds) {
    sql += "\n" + Comment("Backfills " + feed.fed.name.Dotted() + ".") + BackfillSql(tree, feed);
  }
  return sql;
}

std::string RemovalSql(const RootTree& tree) {
  return Comment("From `viewkeeper source sql --remove`, for the root " + tree.root.Dotted() + ".") +
         Comment("Replica identities stay FULL. Once the connector is gone, release its WAL with") +
         Comment(Fill("  SELECT pg_drop_replication_slot({name});", tree)) + Opening(tree) +
         Fill("DROP PUBLICATION IF EXISTS {home};\n", tree) + Do(Fill(kDropTables, tree)) + "COMMIT;\n";
}

}  // namespace viewkeeper
