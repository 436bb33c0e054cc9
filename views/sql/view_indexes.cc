#include "views/sql/view_indexes.h"

#include <algorithm>

#include "views/sql/diagnostics.h"
#include "views/sql/table_ddl.h"

namespace viewkeeper::sql {
namespace {

constexpr size_t kIndexesMax = 200;

uint32_t ViewColumn(const View& view, std::string_view name, const Site& site) {
  std::vector<std::string> names;
  for (uint32_t i = 0; i < view.columns.size(); ++i) {
    if (view.columns[i].name == name) return i;
    names.push_back(QuoteIfNeeded(view.columns[i].name));
  }
  site.Fail(sqlstate::kUndefinedColumn, fmt::format("column {} of view {} does not exist", name, view.name),
            Suggest(name, names, "add it to the view's select list"));
}

// The leading parts that are bare columns in their own collation.
std::vector<IndexColumn> UsableColumns(const PgQuery__IndexStmt& index, const View& view, const Site& site) {
  std::vector<IndexColumn> columns;
  for (const Node* part : PG_LIST(index, index_params)) {
    const PgQuery__IndexElem& element = *part->index_elem;
    if ((element.expr != nullptr && element.expr->node_case != PG_NODE(COLUMN_REF)) || element.n_collation > 0) break;
    const uint32_t column =
        ViewColumn(view, element.expr != nullptr ? DefaultColumnName(*element.expr) : element.name, site);
    if (view.columns[column].type.id == TypeId::kJson) {
      site.Fail(sqlstate::kUndefinedObject,
                fmt::format("column {} is json, which cannot be indexed", view.columns[column].name),
                "cast it to jsonb in the view");
    }
    columns.push_back({column, OrderOf(element.ordering, element.nulls_ordering)});
  }
  return columns;
}

}  // namespace

SortOrder OrderOf(PgQuery__SortByDir direction, PgQuery__SortByNulls nulls) {
  const bool descending = direction == PG_ENUM(SORT_BY_DIR, SORTBY_DESC);
  if (nulls == PG_ENUM(SORT_BY_NULLS, SORTBY_NULLS_DEFAULT)) return {descending, descending};
  return {descending, nulls == PG_ENUM(SORT_BY_NULLS, SORTBY_NULLS_FIRST)};
}

void AddIndexes(const std::vector<Site>& statements, View& view, std::vector<std::string>& notes) {
  if (statements.size() > kIndexesMax) {
    statements[kIndexesMax].Fail(sqlstate::kLimitExceeded,
                                 fmt::format("view {} has more than {} indexes", view.name, kIndexesMax),
                                 "keep those that reads need: each one slows every change");
  }
  std::vector<std::string> names;
  for (const Site& site : statements) {
    const PgQuery__IndexStmt& statement = *site.statement->root().index_stmt;
    const auto taken = [&](const std::string& name) { return std::ranges::find(names, name) != names.end(); };
    ViewIndex index{.name = IndexName(statement)};
    if (*statement.idxname != '\0' && taken(index.name)) {
      if (statement.if_not_exists) continue;
      site.Fail(kDuplicateTable, fmt::format("index {} already exists", index.name), "give it another name");
    }
    for (int suffix = 1; taken(index.name); ++suffix) index.name = IndexName(statement) + std::to_string(suffix);
    names.push_back(index.name);
    const auto note = [&](std::string_view text) {
      notes.push_back(fmt::format("{}: index {} {}", site.Place(), index.name, text));
    };

    const std::string_view method = statement.access_method;
    if (method != "btree" && method != "hash") {
      note(fmt::format("is passed over: {} indexes are not supported", method));
      continue;
    }
    index.columns = UsableColumns(statement, view, site);
    const bool whole = index.columns.size() == statement.n_index_params;
    if (!whole) {
      note(fmt::format("{} an expression or a collation; select that as a column of the view, and index the column",
                       index.columns.empty() ? "is passed over: it starts with" : "is kept only up to"));
    }
    if (statement.unique && whole && statement.where_clause == nullptr && !view.declared_key) {
      std::vector<uint32_t>& key = view.declared_key.emplace();
      for (const IndexColumn& part : index.columns) key.push_back(part.column);
      // The key is stored ascending, so another order needs an index too.
      if (std::ranges::all_of(index.columns, [](const IndexColumn& part) { return part.order == SortOrder{}; }))
        continue;
    }
    if (!index.columns.empty()) view.indexes.push_back(std::move(index));
  }
}

}  // namespace viewkeeper::sql
