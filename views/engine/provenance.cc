#include "views/engine/provenance.h"

#include "views/engine/stored_catalog.h"
#include "views/maintain/source_ledger.h"
#include "views/maintain/tracer.h"
#include "views/value/json_form.h"
#include "views/value/row_codec.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

// Lets the writer's own code read a commit.
class FrozenStore final : public Store {
 public:
  explicit FrozenStore(StoreReader& reader) : reader_(reader) {}

  Status Put(std::string_view /*key*/, std::string_view /*value*/) override { return Refusal(); }
  Status Delete(std::string_view /*key*/) override { return Refusal(); }
  Status Flush() override { return Refusal(); }
  Status Commit() override { return Refusal(); }
  StoreReader& writer_view() override { return reader_; }
  Result<std::unique_ptr<StoreReader>> Snapshot() override { return Refusal(); }
  ViewMirror* mirror() override { return nullptr; }
  uint64_t SizeOnDisk() const override { return 0; }

 private:
  static Error Refusal() { return MakeError(sqlstate::kWrongState, "the store is open for reading only"); }

  StoreReader& reader_;
};

std::vector<Value> ParseKey(const ViewInfo& view, const std::vector<std::optional<std::string>>& texts,
                            const Conventions& conventions, Arena& arena) {
  if (!view.key) {
    Throw(MakeError(sqlstate::kBadParameter, "the view {} has no key", view.name)
              .WithHint("give it one with CREATE UNIQUE INDEX"));
  }
  if (texts.size() != view.key->size()) {
    std::string names;
    for (const uint32_t column : *view.key) names += " " + view.columns[column].name;
    Throw(MakeError(sqlstate::kBadParameter, "the key of {} has {} columns, not {}", view.name, view.key->size(),
                    texts.size())
              .WithHint("after the view's name, give:" + (names.empty() ? " nothing" : names)));
  }
  std::vector<Value> key;
  for (size_t i = 0; i < texts.size(); ++i) {
    key.push_back(texts[i]
                      ? ParseText(view.columns[(*view.key)[i]].type.WithoutModifiers(), *texts[i], conventions, arena)
                      : Value());
  }
  return key;
}

Schema ServedSchema(StoreReader& store) {
  std::optional<Schema> schema = CompileStoredText(store);
  if (schema) schema = StoredCatalog::Read(store).value().Place(*schema);
  if (!schema) {
    Throw(MakeError(sqlstate::kWrongState, "the data folder was written by a release that plans its views otherwise")
              .WithHint("start `viewkeeper run` or `replay` on it, which rebuilds them"));
  }
  return std::move(*schema);
}

std::string RowJson(const RelationPlan& table, std::string_view row, const Conventions& conventions) {
  std::vector<Value> values;
  DecodeRow(row, values);
  std::vector<Field> columns = table.columns;
  Arena arena;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].is_error()) continue;
    columns[i].type = Type::Of(TypeId::kText);
    values[i] = Value::Bytes(arena.Copy("error: " + values[i].error().message));
  }
  std::string json;
  AppendJsonRow(columns, values, conventions, json);
  return json;
}

std::optional<SourceRow> DescribeRow(Database& database, const SourceLedger& ledger, const Tracer::TableKey& key) {
  TableRows& table = database.table(key.first);
  TableRows::Found found;
  table.Find(key.second, {}, found);
  if (!found.exists()) return std::nullopt;
  History history;
  history.Read(found.entry().history);
  const Stamp& stamp = history.version.shown().value();
  const SourceLedger::Partition& partition = ledger.partitions.at(ledger.origins.at(stamp.origin).partition);
  using enum SourceRow::Event;
  const bool is_direct = stamp.snapshot != 0 && ledger.snapshot(stamp.snapshot).direct;
  return SourceRow{.table = table.plan().name,
                   .json = found.entry().state == RowState::kLive
                               ? RowJson(table.plan(), found.entry().row, database.plan().catalog.conventions)
                               : "null",
                   .event = is_direct                            ? kBootstrap
                            : stamp.is_snapshot()                ? kSnapshot
                            : stamp.kind == Stamp::Kind::kDelete ? kDelete
                                                                 : kChange,
                   .position = stamp.position,
                   .topic = partition.topic,
                   .partition = partition.number,
                   .offset = stamp.offset};
}

}  // namespace

Result<Provenance> TraceKey(std::unique_ptr<StoreReader> store, const std::string& view_name,
                            const std::vector<std::optional<std::string>>& key_texts, size_t rows_max) {
  return Catch([&] {
    StoreReader& bytes = *store;
    ViewReader reader = ViewReader::Open(std::move(store)).OrThrow();
    const size_t view = reader.FindView(view_name).OrThrow();
    const ViewInfo& info = reader.views()[view];
    Arena arena;
    const std::vector<Value> key = ParseKey(info, key_texts, reader.conventions(), arena);
    Provenance provenance;
    const Result<bool> read = reader.Get(view, key, [&](RowView row) {
      AppendJsonRow(info.columns, row, reader.conventions(), provenance.json.emplace());
    });
    if (!read.ok() && IsStorageFault(read.error())) Throw(read.error());
    if (!read.ok()) provenance.error = read.error();

    const Schema schema = ServedSchema(bytes);
    FrozenStore frozen(bytes);
    Database database(schema.plan(), frozen, MemoryBudget());
    const SourceLedger ledger = SourceLedger::Read(bytes, schema.tables().size());
    for (const Tracer::TableKey& found :
         Tracer(database, StoredStatus::Read(bytes).clock, rows_max).Trace(schema.plan().views[view], key)) {
      if (std::optional<SourceRow> row = DescribeRow(database, ledger, found))
        provenance.rows.push_back(std::move(*row));
    }
    provenance.has_more_rows = provenance.rows.size() > rows_max;
    if (provenance.has_more_rows) provenance.rows.resize(rows_max);
    return provenance;
  });
}

}  // namespace viewkeeper
