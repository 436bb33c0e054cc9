#include "views/sql/client_statement.h"

#include "views/sql/diagnostics.h"
#include "views/sql/lexer.h"
#include "views/value/text.h"

#define PG_TRANSACTION(kind) PG_ENUM(TRANSACTION_STMT_KIND, TRANS_STMT_##kind)

namespace viewkeeper::sql {
namespace {

using enum Command::Kind;

// Bits of DeclareCursorStmt's options.
constexpr int32_t kBinaryCursor = 0x1;
constexpr int32_t kScrollCursor = 0x2;
constexpr int32_t kHoldCursor = 0x20;

std::string TextOf(const Node& value, const Site& site) {
  if (value.node_case != PG_NODE(A_CONST)) site.Refuse("this form of value", "give a name, a number or a string");
  const PgQuery__AConst& constant = *value.a_const;
  if (constant.val_case == PG_QUERY__A__CONST__VAL_IVAL) return std::to_string(constant.ival->ival);
  return constant.val_case == PG_QUERY__A__CONST__VAL_FVAL ? constant.fval->fval : WordOf(&value);
}

// The modes of BEGIN and SET TRANSACTION are named like the settings that they stand for.
std::vector<Assignment> ModesOf(Nodes options, const std::string& prefix, const Site& site) {
  std::vector<Assignment> modes;
  for (const Node* option : options)
    modes.push_back({prefix + option->def_elem->defname, TextOf(*option->def_elem->arg, site)});
  return modes;
}

Command ReadTransaction(const PgQuery__TransactionStmt& statement, const Site& site) {
  const bool chain = statement.chain != 0;
  switch (statement.kind) {
    case PG_TRANSACTION(BEGIN):
    case PG_TRANSACTION(START):
      return {.kind = kBegin,
              .tag = statement.kind == PG_TRANSACTION(BEGIN) ? "BEGIN" : "START TRANSACTION",
              .assignments = ModesOf(PG_LIST(statement, options), "", site),
              .local = true};
    case PG_TRANSACTION(COMMIT):
      return {.kind = kCommit, .tag = "COMMIT", .chain = chain};
    case PG_TRANSACTION(ROLLBACK):
      return {.kind = kRollback, .tag = "ROLLBACK", .chain = chain};
    case PG_TRANSACTION(SAVEPOINT):
      return {kSavepoint, "SAVEPOINT", statement.savepoint_name};
    case PG_TRANSACTION(RELEASE):
      return {kRelease, "RELEASE", statement.savepoint_name};
    case PG_TRANSACTION(ROLLBACK_TO):
      return {kRollbackTo, "ROLLBACK", statement.savepoint_name};
    default:
      Throw(WriteRefused("a two-phase commit"));
  }
}

Command ReadSet(const PgQuery__VariableSetStmt& set, const Site& site) {
  const std::string name = set.name;
  Command command{.kind = kSet, .tag = "SET", .local = set.is_local != 0};
  switch (set.kind) {
    case PG_ENUM(VARIABLE_SET_KIND, VAR_RESET_ALL):
      return {kResetAll, "RESET"};
    case PG_ENUM(VARIABLE_SET_KIND, VAR_RESET):
      return {.kind = kSet, .tag = "RESET", .assignments = {{name}}};
    case PG_ENUM(VARIABLE_SET_KIND, VAR_SET_DEFAULT):
      command.assignments = {{name}};
      return command;
    case PG_ENUM(VARIABLE_SET_KIND, VAR_SET_MULTI):
      if (name == "TRANSACTION SNAPSHOT") site.Refuse("SET TRANSACTION SNAPSHOT", "read in one transaction");
      command.local |= name == "TRANSACTION";
      command.assignments = ModesOf(PG_LIST(set, args), name == "TRANSACTION" ? "" : "default_", site);
      return command;
    case PG_ENUM(VARIABLE_SET_KIND, VAR_SET_VALUE): {
      std::string value;
      for (const Node* item : PG_LIST(set, args)) {
        const std::string text = TextOf(*item, site);
        value.append(item == set.args[0] ? "" : ", ").append(name == "search_path" ? QuoteIfNeeded(text) : text);
      }
      command.assignments = {{name, value}};
      return command;
    }
    default:
      site.Refuse("SET FROM CURRENT", "give the value");
  }
}

Command ReadExplain(const PgQuery__ExplainStmt& explain, const Site& site) {
  for (const Node* option : PG_LIST(explain, options)) {
    const std::string name = option->def_elem->defname;
    const std::string value = AsciiLower(WordOf(option->def_elem->arg));
    if (name == "costs" || name == "verbose" || IsWord(value, {"off", "false", "text"})) continue;
    Site{site.statement, option->def_elem->location}.Refuse(fmt::format("EXPLAIN with {}", AsciiUpper(name)),
                                                            "use plain EXPLAIN");
  }
  return {kExplain, "EXPLAIN"};
}

Command ReadFetch(const PgQuery__FetchStmt& fetch, const Site& site) {
  if (fetch.direction != PG_ENUM(FETCH_DIRECTION, FETCH_FORWARD) || fetch.how_many <= 0)
    site.Fail(sqlstate::kWrongState, "cursor can only scan forward", "declare it again to read it from the start");
  return {.kind = fetch.ismove ? kMove : kFetch,
          .tag = fetch.ismove ? "MOVE" : "FETCH",
          .name = fetch.portalname,
          .rows = static_cast<uint64_t>(fetch.how_many)};
}

Command ReadDiscard(PgQuery__DiscardMode target) {
  if (target == PG_ENUM(DISCARD_MODE, DISCARD_ALL)) return {kDiscardAll, "DISCARD ALL"};
  if (target == PG_ENUM(DISCARD_MODE, DISCARD_PLANS)) return {kNothingToDo, "DISCARD PLANS"};
  return {kNothingToDo, target == PG_ENUM(DISCARD_MODE, DISCARD_TEMP) ? "DISCARD TEMP" : "DISCARD SEQUENCES"};
}

}  // namespace

Error WriteRefused(std::string_view what) {
  return MakeError(kReadOnly, "cannot execute {} in a read-only transaction", what)
      .WithHint("viewkeeper only reads; send changes to the source database");
}

Command ReadCommand(const Statement& statement, const Node*& select) {
  const Site site{&statement};
  const Node& root = statement.root();
  switch (root.node_case) {
    case PG_NODE(SELECT_STMT):
      select = &root;
      return {kSelect, "SELECT"};
    case PG_NODE(EXPLAIN_STMT):
      select = root.explain_stmt->query;
      return ReadExplain(*root.explain_stmt, site);
    case PG_NODE(DECLARE_CURSOR_STMT):
      if ((root.declare_cursor_stmt->options & (kBinaryCursor | kScrollCursor | kHoldCursor)) != 0)
        site.Refuse("a cursor with BINARY, SCROLL or HOLD", "declare a plain cursor inside a transaction");
      select = root.declare_cursor_stmt->query;
      return {kDeclare, "DECLARE CURSOR", root.declare_cursor_stmt->portalname};
    case PG_NODE(FETCH_STMT):
      return ReadFetch(*root.fetch_stmt, site);
    case PG_NODE(CLOSE_PORTAL_STMT): {
      const std::string name = root.close_portal_stmt->portalname;
      return {kClose, name.empty() ? "CLOSE CURSOR ALL" : "CLOSE CURSOR", name};
    }
    case PG_NODE(TRANSACTION_STMT):
      return ReadTransaction(*root.transaction_stmt, site);
    case PG_NODE(VARIABLE_SET_STMT):
      return ReadSet(*root.variable_set_stmt, site);
    case PG_NODE(VARIABLE_SHOW_STMT): {
      const std::string name = root.variable_show_stmt->name;
      return {kShow, "SHOW", name == "all" ? "" : name};
    }
    case PG_NODE(DEALLOCATE_STMT): {
      const std::string name = root.deallocate_stmt->name;
      return {kDeallocate, name.empty() ? "DEALLOCATE ALL" : "DEALLOCATE", name};
    }
    case PG_NODE(DISCARD_STMT):
      return ReadDiscard(root.discard_stmt->target);
    case PG_NODE(UNLISTEN_STMT):
      return {kNothingToDo, "UNLISTEN"};
    case PG_NODE(COPY_STMT):
      if (root.copy_stmt->is_from) Throw(WriteRefused("COPY FROM"));
      site.Refuse("COPY TO", "use SELECT; psql --csv writes its rows as CSV");
    case PG_NODE(PREPARE_STMT):
    case PG_NODE(EXECUTE_STMT):
      site.Refuse("PREPARE or EXECUTE as SQL", "use the driver's prepared statements");
    case PG_NODE(LISTEN_STMT):
      site.Refuse("LISTEN", "follow a view's changes over HTTP");
    default:
      Throw(WriteRefused(AsciiUpper(Lexer(statement.text()).Next())));
  }
}

}  // namespace viewkeeper::sql
