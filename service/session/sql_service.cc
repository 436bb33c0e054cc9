#include "service/session/sql_service.h"

#include "service/metrics/status_tables.h"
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
  if (kind == Kind::kSet) return statement.text.size() <= kLargeStatementBytes;
  return kind == Kind::kEmpty || kind == Kind::kBegin || kind == Kind::kCommit || kind == Kind::kRollback;
}

ResultColumn TextColumn(std::string name) {
  const Type text = Type::Of(TypeId::kText);
  return {std::move(name), text, PgTypeOf(text)};
}

StatementShape ShapeOf(const CompiledStatement& statement) {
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
      if (!origin || !statement.catalog->relations.IsView(origin->relation)) continue;
      column.table = RelationOid(origin->relation);
      column.number = static_cast<int16_t>(origin->column + 1);
    }
  }
  return shape;
}

}  // namespace

SqlService::Impl::Impl(const Engine& engine, const Monitor& monitor, SqlOptions options)
    : engine(engine),
      monitor(monitor),
      limits(options.limits),
      memory{limits.query_memory_max, limits.total_memory_max},
      tables_(std::move(options.tables)) {
  for (const StatusTable& table : StatusTables()) {
    tables_.push_back({table.name, table.columns, [&engine, &monitor, &table](ViewReader::RowVisitor visit) {
                         table.visit_rows(*engine.status(), monitor, visit);
                       }});
  }
  CatalogOf(nullptr);
}

int64_t SqlService::Impl::VersionOf(const ViewReader* snapshot) const {
  return snapshot != nullptr ? snapshot->schema_version() : engine.schema_version();
}

void SqlService::Impl::MakeKey(std::string_view text, std::span<const Oid> declared, const Dialect& dialect,
                               const ViewReader* snapshot, std::string& key) const {
  key = dialect.key;
  AppendSigned(VersionOf(snapshot), key);
  AppendSized(text, key);
  AppendVarint(declared.size(), key);
  for (const Oid oid : declared) AppendVarint(oid, key);
}

// Only a transaction that has outlasted its schema asks for an earlier one, so those are not kept.
std::shared_ptr<const SqlCatalog> SqlService::Impl::CatalogOf(const ViewReader* snapshot) {
  const std::lock_guard lock(catalog_mutex_);
  if (latest_catalog_ && latest_catalog_->version == VersionOf(snapshot)) return latest_catalog_;
  std::optional<ViewReader> latest;
  const ViewReader& reader = snapshot != nullptr ? *snapshot : latest.emplace(engine.Read().OrThrow());
  auto catalog = std::make_shared<const SqlCatalog>(engine.SchemaOf(reader), reader, tables_);
  if (!latest_catalog_ || latest_catalog_->version < catalog->version) latest_catalog_ = catalog;
  return catalog;
}

StatementPtr SqlService::Impl::Compile(std::string_view text, std::span<const Oid> declared, const Dialect& dialect,
                                       const ViewReader* snapshot) {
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
  return Compile(request, dialect, snapshot);
}

StatementPtr SqlService::Impl::Specialize(const StatementPtr& general, RowView values, const Dialect& dialect,
                                          const ViewReader* snapshot, bool may_compile) {
  const CompiledStatement& statement = *general;
  const sql::ClientSelect& select = statement.command.select;
  if (select.fixed.empty() && statement.dialect == dialect.key && statement.catalog->version == VersionOf(snapshot))
    return general;
  std::string key;
  MakeKey(statement.text, {}, dialect, snapshot, key);
  key.push_back('=');
  for (const Type& type : select.parameters) AppendType(type, key);
  for (const size_t parameter : select.fixed) AppendValue(values[parameter], key);
  StatementPtr special = cache.Find(key).value_or(nullptr);
  if (!may_compile) return special;
  if (!special) {
    special = Compile({statement.text, select.parameters, values, dialect.conventions, dialect.search_path}, dialect,
                      snapshot);
    cache.Add(key, special);
  }
  if (std::ranges::equal(special->shape.columns, statement.shape.columns, {}, &ResultColumn::type, &ResultColumn::type))
    return special;
  Throw(sqlstate::kNotSupported, "cached plan must not change result type");
}

std::shared_ptr<CompiledStatement> SqlService::Impl::Compile(const sql::ClientRequest& request, const Dialect& dialect,
                                                             const ViewReader* snapshot) {
  const std::shared_ptr<const SqlCatalog> catalog = CatalogOf(snapshot);
  auto statement =
      std::make_shared<CompiledStatement>(CompiledStatement{std::string(request.text), dialect.key, catalog});
  std::unique_lock lock(large_statement_, std::defer_lock);
  if (request.text.size() > kLargeStatementBytes) lock.lock();
  sql::RunOnParserStack([&] {
    const ArenaLimit limit(limits.query_memory_max);
    statement->command = catalog->schema.value().Compile(request);
    sql::ClientSelect& select = statement->command.select;
    if (const QueryPtr query = std::move(select.query))
      statement->plan =
          PlanSelect(catalog->relations, *query, select.slot_count, static_cast<Slot>(select.parameters.size()));
  }).OrThrow();
  statement->shape = ShapeOf(*statement);
  statement->cheap = IsCheap(*statement);
  statement->bytes = EstimateBytes(*statement);
  return statement;
}

Result<std::unique_ptr<SqlService>> SqlService::Open(const Engine& engine, const Monitor& monitor, SqlOptions options) {
  return Catch([&] {
    return std::unique_ptr<SqlService>(new SqlService(std::make_unique<Impl>(engine, monitor, std::move(options))));
  });
}

SqlService::SqlService(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
SqlService::~SqlService() = default;

}  // namespace viewkeeper
