#include "service/session/sql_service.h"

#include "service/metrics/status_tables.h"
#include "service/session/execution.h"
#include "views/base/arena_limit.h"
#include "views/engine/engine.h"
#include "views/sql/parser_stack.h"
#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

using Kind = sql::Command::Kind;

// Parsing takes a few hundred times a statement's size, so only one larger than this is parsed at a time.
constexpr size_t kLargeStatementBytes = 16 << 10;

size_t EstimateBytes(const CompiledStatement& statement) {
  return 2048 + 16 * statement.text.size() + 128 * (statement.plan.parts + statement.plan.slot_count);
}

bool IsCheap(const CompiledStatement& statement) {
  const Kind kind = statement.command.kind;
  if (kind == Kind::kSelect) return statement.plan.cheap && statement.command.select.fixed.empty();
  return kind == Kind::kEmpty || kind == Kind::kBegin || kind == Kind::kCommit || kind == Kind::kRollback;
}

ResultColumn TextColumn(std::string name) {
  const Type text = Type::Of(TypeId::kText);
  return {std::move(name), text, PgTypeOf(text)};
}

}  // namespace

void MakeStatementKey(std::string_view text, std::span<const Oid> declared, const Dialect& dialect, std::string& key) {
  key = dialect.key;
  AppendSized(text, key);
  AppendVarint(declared.size(), key);
  for (const Oid oid : declared) AppendVarint(oid, key);
}

SqlService::Impl::Impl(const Engine& engine, const Monitor& monitor, SqlOptions options)
    : engine(engine),
      monitor(monitor),
      limits(options.limits),
      conventions(engine.schema().catalog().conventions),
      memory{limits.query_memory_max, limits.total_memory_max},
      tables_(std::move(options.tables)) {
  const ViewReader reader = engine.Read().OrThrow();
  catalog = {{reader.views().begin(), reader.views().end()}, reader.views().size()};
  for (const StatusTable& table : StatusTables()) {
    tables_.push_back({table.name, table.columns, [&engine, &monitor, &table](ViewReader::RowVisitor visit) {
                         table.visit_rows(*engine.status(), monitor, visit);
                       }});
  }
  std::erase_if(tables_, [&](const VirtualTable& table) { return reader.FindView(table.name).ok(); });
  for (const VirtualTable& table : tables_) catalog.relations.push_back({table.name, table.columns});

  std::map<std::string, std::string> definitions;
  for (const View& view : engine.schema().catalog().views) definitions[view.name] = view.select_sql;
  facts_ = DescribeRelations(catalog, definitions);

  std::vector<sql::ClientRelation> served;
  served.reserve(catalog.relations.size());
  for (const ViewInfo& relation : catalog.relations) served.push_back({"public", relation.name, relation.columns});
  const sql::ClientSchema& schema =
      schema_.emplace(engine.schema().text().files, SchemaFile{"pg_catalog", std::string(CatalogSql())},
                      std::move(served), SessionFunctions(), conventions);
  for (const sql::ClientRelation& table : schema.relations().subspan(catalog.relations.size()))
    catalog.relations.push_back({table.name, table.columns});
}

StatementPtr SqlService::Impl::Compile(std::string_view text, std::span<const Oid> declared, const Dialect& dialect) {
  sql::ClientRequest request{.text = text, .conventions = dialect.conventions, .search_path = dialect.search_path};
  for (const Oid oid : declared) {
    const std::optional<Type> type = TypeOfOid(oid);
    if (!type) {
      Throw(MakeError(sqlstate::kNotSupported, "parameter ${} has the type with OID {}, which is not supported",
                      request.parameters.size() + 1, oid)
                .WithHint("send it as text, or leave its type to be inferred"));
    }
    request.parameters.push_back(*type);
  }
  return Compile(request, dialect);
}

StatementPtr SqlService::Impl::Specialize(const CompiledStatement& statement, RowView values, const Dialect& dialect) {
  const sql::ClientSelect& select = statement.command.select;
  std::string key;
  MakeStatementKey(statement.text, {}, dialect, key);
  key.push_back('=');
  for (const Type& type : select.parameters) AppendType(type, key);
  for (const size_t parameter : select.fixed) AppendValue(values[parameter], key);
  StatementPtr special = cache.Find(key).value_or(nullptr);
  if (!special) {
    special = Compile({statement.text, select.parameters, values, dialect.conventions, dialect.search_path}, dialect);
    cache.Add(key, special);
  }
  if (std::ranges::equal(special->shape.columns, statement.shape.columns, {}, &ResultColumn::type, &ResultColumn::type))
    return special;
  Throw(sqlstate::kNotSupported, "cached plan must not change result type");
}

std::shared_ptr<CompiledStatement> SqlService::Impl::Compile(const sql::ClientRequest& request,
                                                             const Dialect& dialect) {
  auto statement = std::make_shared<CompiledStatement>(CompiledStatement{std::string(request.text), dialect.key});
  std::unique_lock lock(large_statement_, std::defer_lock);
  if (request.text.size() > kLargeStatementBytes) lock.lock();
  sql::RunOnParserStack([&] {
    const ArenaLimit limit(limits.query_memory_max);
    statement->command = schema_->Compile(request);
    sql::ClientSelect& select = statement->command.select;
    if (const QueryPtr query = std::move(select.query))
      statement->plan = PlanSelect(catalog, *query, select.slot_count, static_cast<Slot>(select.parameters.size()));
  }).OrThrow();
  statement->shape = ShapeOf(*statement);
  statement->cheap = IsCheap(*statement);
  statement->bytes = EstimateBytes(*statement);
  return statement;
}

StatementShape SqlService::Impl::ShapeOf(const CompiledStatement& statement) const {
  const sql::Command& command = statement.command;
  StatementShape shape{.returns_rows = true};
  for (const Type& type : command.select.parameters) shape.parameters.push_back({type, PgTypeOf(type).oid});
  if (command.kind == Kind::kExplain) {
    shape.columns = {TextColumn("QUERY PLAN")};
  } else if (command.kind == Kind::kShow && command.name.empty()) {
    shape.columns = {TextColumn("name"), TextColumn("setting"), TextColumn("description")};
  } else if (command.kind == Kind::kShow) {
    shape.columns = {TextColumn(SettingTitle(command.name))};
  } else {
    shape.returns_rows = command.kind == Kind::kSelect;
    for (size_t i = 0; i < statement.plan.root.outputs.size(); ++i) {
      const Type& type = statement.plan.root.outputs[i]->type;
      ResultColumn& column = shape.columns.emplace_back(ResultColumn{command.select.names[i], type, PgTypeOf(type)});
      const std::optional<ColumnOrigin>& origin = statement.plan.origins[i];
      if (!origin || !catalog.IsView(origin->relation)) continue;
      column.table = RelationOid(origin->relation);
      column.number = static_cast<int16_t>(origin->column + 1);
    }
  }
  return shape;
}

// Of the system's tables, those that hold no facts are empty: there are no triggers here, no rules, no policies.
void SqlService::Impl::ReadTable(uint32_t relation, const SessionSettings& settings,
                                 ViewReader::RowVisitor visit) const {
  if (relation - catalog.view_count < tables_.size()) return tables_[relation - catalog.view_count].rows(visit);
  const sql::ClientRelation& table = schema_->relations()[relation];
  if (table.schema != kFactsSchema) return;
  if (table.name == "settings") {
    settings.VisitAll([&](std::string_view name, std::string_view value) {
      visit(std::array{Value::Bytes(name), Value::Bytes(value)});
    });
  } else if (const auto rows = facts_.find(table.name); rows != facts_.end()) {
    std::vector<Value> values;
    for (const std::string& row : rows->second) {
      DecodeRow(row, values);
      visit(values);
    }
  }
}

Result<std::unique_ptr<SqlService>> SqlService::Open(const Engine& engine, const Monitor& monitor, SqlOptions options) {
  return Catch([&] {
    return std::unique_ptr<SqlService>(new SqlService(std::make_unique<Impl>(engine, monitor, std::move(options))));
  });
}

SqlService::SqlService(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
SqlService::~SqlService() = default;

}  // namespace viewkeeper
