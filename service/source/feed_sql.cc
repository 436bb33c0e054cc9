#include "service/source/feed_sql.h"

#include <absl/strings/str_replace.h>

#include <map>

// Why the fed tables stay exact.
//
// Triggers copy the row as it now is, not as NEW had it, so the order in which cascades and other triggers fire does
// not matter. A delete needs no look-up, so it works when a cascade has already removed the parent.
//
// A writer of a child holds FOR KEY SHARE on the parent, as the foreign key does anyway. Only a writer that moves the
// parent to another root takes the lock that conflicts with it. So either the mover waits and then sees the new child,
// or the child's writer waits and then sees the new root.
//
// A mover above READ COMMITTED cannot see a child that was committed after its snapshot. It leaves a note, and the
// next heartbeat looks again.

namespace viewkeeper {
namespace {

constexpr const char* kTable = R"(
CREATE VIEW {rows} AS
SELECT {looked_up}c.* FROM {child} c
LEFT JOIN {holder} h ON ({h.link}) = ({c.link});
CALL {home}.shape_fed_table({fed_schema_text}, {fed_name_text}, {rows_text}, {key_texts}, {mark});
)";

// {row} is the record whose key is meant.
constexpr const char* kLockHolder = "PERFORM FROM {holder} h WHERE ({h.link}) = ({row.link}) FOR KEY SHARE;";

constexpr const char* kUpsert =
    R"(INSERT INTO {fed} ({columns}) SELECT {columns} FROM {rows} c WHERE ({c.key}) = ({row.key})
    ON CONFLICT ({key}) DO UPDATE SET {set_from_excluded};)";

constexpr const char* kDelete = R"(DELETE FROM {fed} f WHERE ({f.key}) = ({row.key})
      AND NOT EXISTS (SELECT FROM {child} c WHERE ({c.key}) = ({row.key}));)";

constexpr const char* kRelink = R"(UPDATE {fed} f SET ({added}) = ROW({h.added}) FROM {holder} h
    WHERE ({h.link}) = ({row.link}) AND ({f.link}) = ({h.link}) AND ({f.added}) IS DISTINCT FROM ({h.added});)";

constexpr const char* kOnWrite = R"(
  IF TG_OP = 'UPDATE' AND ({OLD.key}, {OLD.link}) IS NOT DISTINCT FROM ({NEW.key}, {NEW.link}) THEN
    UPDATE {fed} f SET {set_from_child} FROM {rows} c
    WHERE ({c.key}) = ({NEW.key}) AND ({f.key}) = ({c.key}) AND ({f.link}) IS NOT DISTINCT FROM ({c.link});
    IF FOUND THEN RETURN NULL; END IF;
  END IF;
  IF TG_OP <> 'INSERT' THEN
    {delete OLD}
  END IF;
  IF TG_OP <> 'DELETE' THEN
    {lock NEW}
    {upsert NEW}
  END IF;
  RETURN NULL;)";

// The fed table is already empty if the same statement names it too, and could not be truncated again.
constexpr const char* kOnTruncate = R"(
  IF pg_partition_root(TG_RELID) <> TG_RELID THEN
    DELETE FROM {fed} f WHERE NOT EXISTS (SELECT FROM {child} c WHERE ({c.key}) = ({f.key}));
  ELSIF pg_relation_size({fed_text}) > 0 THEN
    TRUNCATE {fed};
  END IF;
  RETURN NULL;)";

constexpr const char* kBeforeMove = R"(
  PERFORM FROM {holder} h WHERE ({h.link}) = ({OLD.holder_link}) FOR UPDATE;
  RETURN NEW;)";

constexpr const char* kAfterMove = R"(
  {relink holder}
  IF TG_OP = 'UPDATE' AND current_setting('transaction_isolation') <> 'read committed' THEN
    INSERT INTO {moves} VALUES ({NEW.holder_link});
  END IF;
  RETURN NULL;)";

// Under a deferred foreign key, a row may come before its parent.
constexpr const char* kOnOrphan = R"(
  {lock NEW}
  {relink NEW}
  RETURN NULL;)";

constexpr const char* kOnHeartbeat = R"(
  FOR pending IN DELETE FROM {moves} RETURNING * LOOP
    {lock pending}
    {relink pending}
  END LOOP;
  RETURN NULL;)";

// Only rows that differ are locked, a few at a time, and a batch gives way to any writer that it meets.
constexpr const char* kBackfill = R"(
DECLARE
  batch {stale}[];
  pending {stale};
BEGIN
  FOR batch IN SELECT array_agg(entry) FROM (SELECT ROW(s.*)::{stale} AS entry, row_number() OVER () AS number
                                             FROM {stale} s) numbered GROUP BY number / 500 ORDER BY number / 500 LOOP
    LOOP
      BEGIN
        SET LOCAL lock_timeout = '100ms';
        FOREACH pending IN ARRAY batch LOOP
          PERFORM {mend}(pending);
        END LOOP;
        EXIT;
      EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
        PERFORM pg_sleep(0.1);
      END;
    END LOOP;
    COMMIT;
  END LOOP;
END
)";

constexpr const char* kStaleView = R"(CREATE VIEW {stale} AS
SELECT {c.key} FROM {rows} c
WHERE NOT EXISTS (SELECT FROM {fed} f WHERE ({f.key}) = ({c.key}) AND ROW({fed_columns})::text = ROW(c.*)::text)
UNION ALL
SELECT {f.key} FROM {fed} f WHERE NOT EXISTS (SELECT FROM {child} c WHERE ({c.key}) = ({f.key}));
)";

constexpr const char* kMend = R"(
#variable_conflict use_column
DECLARE
  locked record;
BEGIN
  SELECT {c.link} INTO locked FROM {child} c WHERE ({c.key}) = ({pending.key}) FOR UPDATE;
  IF FOUND THEN
    {lock locked}
    {upsert pending}
  ELSE
    PERFORM FROM {fed} f WHERE ({f.key}) = ({pending.key}) FOR UPDATE;
    {delete pending}
  END IF;
END
)";

struct TriggerKind {
  const char* suffix;
  const char* body;
  const char* event;
  TableName table;
  const char* level;
  bool is_constraint = false;
};

std::vector<TriggerKind> TriggerKinds(const Feed& feed) {
  constexpr const char* kWhenMoved = "FOR EACH ROW\nWHEN (({OLD.held}) IS DISTINCT FROM ({NEW.held}))";
  std::vector<TriggerKind> kinds = {
      {"_write", kOnWrite, "AFTER INSERT OR UPDATE OR DELETE", feed.child, "FOR EACH ROW"},
      {"_truncate", kOnTruncate, "AFTER TRUNCATE", feed.child, "FOR EACH STATEMENT"},
  };
  if (feed.added.empty()) return kinds;
  kinds.push_back({"_lock", kBeforeMove, "BEFORE UPDATE", feed.holder, kWhenMoved});
  kinds.push_back({"_move", kAfterMove, "AFTER UPDATE", feed.holder, kWhenMoved});
  kinds.push_back({"_adopt", kAfterMove, "AFTER INSERT", feed.holder, "FOR EACH ROW"});
  kinds.push_back(
      {"_orphan", kOnOrphan, "AFTER INSERT OR UPDATE", feed.fed.name,
       "DEFERRABLE INITIALLY DEFERRED FOR EACH ROW\nWHEN (({NEW.added}) IS NULL AND ({NEW.link}) IS NOT NULL)",
       /*is_constraint=*/true});
  // Not for the row that announces a truncate, which must be the last change before that.
  kinds.push_back({"_recheck", kOnHeartbeat, "AFTER INSERT OR UPDATE", kHeartbeatTable,
                   "FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0)"});
  return kinds;
}

std::string BaseName(const Feed& feed) {
  return feed.fed.name.schema == "public" ? feed.fed.name.name : feed.fed.name.Dotted();
}

std::string TriggerName(const Feed& feed, const char* suffix) {
  return FitName("viewkeeper_" + BaseName(feed), suffix);
}

// Fills in the templates above. Each takes one pass, so that braces in a user's names stay as they are.
class FeedWriter {
 public:
  FeedWriter(const RootTree& tree, const Feed& feed) : feed_(feed), home_(tree.InstallationName()) {
    DefineNames(tree);
    DefineColumnLists();
    for (const char* row : {"NEW", "OLD", "pending", "locked"}) DefineStatements(row, row, feed.link);
    DefineStatements("holder", "NEW", feed.holder_link);
  }

  std::string Setup() const {
    std::string sql = Fill(kTable);
    if (!feed_.added.empty()) {
      sql += Index(feed_.fed.name, "_link", feed_.link);
      if (feed_.needs_holder_index) sql += Index(feed_.holder, "_parent", feed_.holder_link);
      sql += Fill("CREATE TABLE {moves} AS SELECT {c.link} FROM {child} c WITH NO DATA;\n");
    }
    sql += WithColumns(Fill(kStaleView));
    sql += WithColumns(Fill("CREATE FUNCTION {mend}(pending {stale}) RETURNS void\n"
                            "LANGUAGE plpgsql SET enable_seqscan = off AS ") +
                       QuoteBody(Fill(kMend)) + ";\n");
    for (const TriggerKind& kind : TriggerKinds(feed_)) sql += Trigger(kind);
    return sql + Fill("CALL {home}.extend_to_partitions({child_text}, ") +
           QuoteLiteral(TriggerName(feed_, "_truncate")) + ", " + QuoteLiteral(Own("_truncate")) + ");\n";
  }

  std::string Backfill() const { return "DO " + QuoteBody(Fill(kBackfill)) + ";\n"; }

 private:
  // No name holds a zero byte, so one marks the places that format() fills when the SQL runs.
  static std::string Late(char number) { return {'\0', number}; }

  std::string Own(const char* suffix) const { return QuoteName(home_, FitName(BaseName(feed_), suffix)); }
  std::string Fill(const std::string& text) const { return absl::StrReplaceAll(text, words_); }

  void DefineNames(const RootTree& tree) {
    std::string key_texts;
    for (const std::string& column : feed_.fed.key) key_texts += (key_texts.empty() ? "" : ", ") + QuoteLiteral(column);
    words_ = {{"{home}", QuoteName(home_)},
              {"{child}", feed_.child.Quoted()},
              {"{child_text}", QuoteLiteral(feed_.child.Quoted())},
              {"{holder}", feed_.holder.Quoted()},
              {"{fed}", feed_.fed.name.Quoted()},
              {"{fed_text}", QuoteLiteral(feed_.fed.name.Quoted())},
              {"{fed_schema_text}", QuoteLiteral(feed_.fed.name.schema)},
              {"{fed_name_text}", QuoteLiteral(feed_.fed.name.name)},
              {"{key_texts}", "ARRAY[" + key_texts + "]"},
              {"{mark}", QuoteLiteral(std::string(kFedTableMark) + tree.root.Dotted())},
              {"{rows}", Own("_rows")},
              {"{rows_text}", QuoteLiteral(Own("_rows"))},
              {"{stale}", Own("_stale")},
              {"{moves}", Own("_moves")},
              {"{mend}", Own("_mend")},
              {"{columns}", Late('1')},
              {"{fed_columns}", Late('2')},
              {"{set_from_excluded}", Late('3')},
              {"{set_from_child}", Late('4')}};
  }

  void DefineColumnLists() {
    Names held = feed_.holder_link;
    held.insert(held.end(), feed_.holder_added.begin(), feed_.holder_added.end());
    for (const std::string alias : {"c", "f", "NEW", "OLD", "pending"}) {
      words_["{" + alias + ".key}"] = ColumnList(feed_.fed.key, alias);
      words_["{" + alias + ".link}"] = ColumnList(feed_.link, alias);
      words_["{" + alias + ".added}"] = ColumnList(feed_.added, alias);
      words_["{" + alias + ".holder_link}"] = ColumnList(feed_.holder_link, alias);
      words_["{" + alias + ".held}"] = ColumnList(held, alias);
    }
    words_["{key}"] = ColumnList(feed_.fed.key);
    words_["{added}"] = ColumnList(feed_.added);
    words_["{h.link}"] = ColumnList(feed_.holder_link, "h");
    words_["{h.added}"] = ColumnList(feed_.holder_added, "h");
    std::string& looked_up = words_["{looked_up}"];
    for (size_t i = 0; i < feed_.added.size(); ++i) {
      looked_up += "h." + QuoteName(feed_.holder_added[i]) + " AS " + QuoteName(feed_.added[i]) + ", ";
    }
  }

  void DefineStatements(const std::string& label, const char* row, const Names& link) {
    words_["{row.key}"] = ColumnList(feed_.fed.key, row);
    words_["{row.link}"] = ColumnList(link, row);
    words_["{lock " + label + "}"] = feed_.added.empty() ? "" : Fill(kLockHolder);
    words_["{upsert " + label + "}"] = Fill(kUpsert);
    words_["{delete " + label + "}"] = Fill(kDelete);
    words_["{relink " + label + "}"] = Fill(kRelink);
  }

  std::string Index(const TableName& table, const char* suffix, const Names& columns) const {
    return fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} ({});\n", QuoteName(FitName(feed_.fed.name.name, suffix)),
                       table.Quoted(), ColumnList(columns));
  }

  // Has the database fill in the column lists, if `statement` has any.
  std::string WithColumns(const std::string& statement) const {
    if (statement.find('\0') == std::string::npos) return statement;
    std::map<std::string, std::string> escapes = {{"%", "%%"}};
    for (const char number : {'1', '2', '3', '4'}) escapes[Late(number)] = {'%', number, '$', 's'};
    return Fill("CALL {home}.run_with_columns({rows_text}, ") + std::to_string(feed_.added.size()) + ", " +
           QuoteBody("\n" + absl::StrReplaceAll(statement, escapes)) + ");\n";
  }

  // With its owner's rights, so that the application's users need none on the fed table. A session keeps its plans, so
  // one that scans a table while it is small would make a large COPY quadratic.
  std::string Trigger(const TriggerKind& kind) const {
    const std::string body = fmt::format("\n#variable_conflict use_column\n{}BEGIN{}\nEND\n",
                                         kind.body == kOnHeartbeat ? "DECLARE\n  pending record;\n" : "", kind.body);
    const std::string function = fmt::format(
        "CREATE FUNCTION {}() RETURNS trigger\n"
        "LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp{} AS {};\n",
        Own(kind.suffix), kind.body == kOnTruncate ? "" : " SET enable_seqscan = off", QuoteBody(Fill(body)));
    return "\n" + WithColumns(function) +
           fmt::format("CREATE {}TRIGGER {} {} ON {}\n{} EXECUTE FUNCTION {}();\n",
                       kind.is_constraint ? "CONSTRAINT " : "", QuoteName(TriggerName(feed_, kind.suffix)), kind.event,
                       kind.table.Quoted(), Fill(kind.level), Own(kind.suffix));
  }

  const Feed& feed_;
  std::string home_;
  std::map<std::string, std::string> words_;
};

}  // namespace

std::string FeedSql(const RootTree& tree, const Feed& feed) { return FeedWriter(tree, feed).Setup(); }

std::string BackfillSql(const RootTree& tree, const Feed& feed) { return FeedWriter(tree, feed).Backfill(); }

std::vector<FeedTrigger> FeedTriggers(const Feed& feed) {
  std::vector<FeedTrigger> triggers;
  for (const TriggerKind& kind : TriggerKinds(feed)) triggers.push_back({kind.table, TriggerName(feed, kind.suffix)});
  return triggers;
}

}  // namespace viewkeeper
