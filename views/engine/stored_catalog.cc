#include "views/engine/stored_catalog.h"

#include <algorithm>

#include "views/maintain/meta.h"
#include "views/value/collation.h"
#include "views/value/collation_version.h"

namespace viewkeeper {

void Fields(auto& archive, Field& field) {
  archive(field.name);
  AsBytes(archive, field.type, AppendType, ReadType);
}
void Fields(auto& archive, Conventions& conventions) {
  std::string time_zone = conventions.time_zone_name();
  std::string locale = conventions.locale();
  archive(time_zone, locale);
  if (archive.reads()) conventions = Conventions::Make(time_zone, locale).OrThrow();
}
void Fields(auto& archive, IndexColumn& it) { archive(it.column, it.order.descending, it.order.nulls_first); }
void Fields(auto& archive, ViewIndex& index) { archive(index.name, index.columns); }
void Fields(auto& archive, ViewInfo& view) { archive(view.name, view.columns, view.key, view.indexes); }
void Fields(auto& archive, StoredCatalog::ViewPlace& it) {
  archive(it.rows, it.errors, it.indexes, it.upstream, it.key_not_null);
}
void Fields(auto& archive, RelationPlan& it) {
  archive(it.name, it.columns, it.is_table, it.key, it.group, it.space, it.member, it.locator, it.id);
}
void Fields(auto& archive, TableLayout& it) {
  archive(it.schema, it.name, it.partitions, it.columns, it.key, it.group);
}
void Fields(auto& archive, Unit& it) { archive(it.fingerprint, it.spaces, it.stage_ids); }
void Fields(auto& archive, StoredCatalog& it) {
  archive(it.version, it.conventions, it.views, it.places, it.tables, it.layouts, it.units);
}

void Fields(auto& archive, SchemaFile& file) { archive(file.path, file.text); }
void Fields(auto& archive, SchemaText& it) {
  archive(it.files, it.options.conventions, it.options.keep_columns, it.options.retain);
}

void Fields(auto& archive, Error& error) { archive(error.sqlstate, error.message, error.hint, error.place); }
void Fields(auto& archive, ViewCounts& counts) { archive(counts.rows, counts.key_errors, counts.unplaced_errors); }
void Fields(auto& archive, PartitionProgress& it) {
  archive(it.topic, it.partition, it.next_offset, it.last_record_hash, it.source_time_us, it.connector,
          it.deletes_by_tombstone);
}
void Fields(auto& archive, FrontierTrail& it) { archive(it.read_us, it.connector_us, it.kafka_us, it.apply_us); }
void Fields(auto& archive, StoredStatus& it) {
  archive(it.partitions, it.counts, it.frontier_us, it.trail, it.clock, it.has_caught_up, it.has_heartbeats,
          it.incomplete, it.changes_waiting, it.purges, it.purges_scrubbed, it.skips, it.is_restored, it.change,
          it.transactions);
}

namespace {

bool AreBelow(const std::vector<uint32_t>& numbers, size_t count) {
  return std::ranges::all_of(numbers, [&](uint32_t number) { return number < count; });
}

// Its parts refer to each other by position.
bool IsConsistent(const StoredCatalog& catalog) {
  const auto fits = [&](const ViewInfo& view, const StoredCatalog::ViewPlace& place) {
    std::vector<uint32_t> columns = view.key.value_or(std::vector<uint32_t>());
    for (const ViewIndex& index : view.indexes) {
      for (const IndexColumn& part : index.columns) columns.push_back(part.column);
    }
    return AreBelow(columns, view.columns.size()) && place.indexes.size() == view.indexes.size() &&
           AreBelow(place.upstream, catalog.views.size());
  };
  const auto agree = [](const RelationPlan& table, const TableLayout& layout) {
    const size_t columns = layout.columns.size();
    return table.is_table && table.columns.size() == columns && table.key == layout.key && !layout.key.empty() &&
           table.group == layout.group && AreBelow(layout.key, columns) && AreBelow(layout.group, columns);
  };
  return std::ranges::equal(catalog.views, catalog.places, fits) &&
         std::ranges::equal(catalog.tables, catalog.layouts, agree);
}

}  // namespace

StoredCatalog StoredCatalog::Of(const Plan& plan) {
  StoredCatalog catalog{.conventions = plan.catalog.conventions, .layouts = plan.tables, .units = UnitsOf(plan).all};
  catalog.tables.assign(plan.relations.begin(), plan.relations.begin() + static_cast<ptrdiff_t>(plan.tables.size()));
  for (const ViewPlan& planned : plan.views) {
    const View& view = plan.ViewOf(planned);
    catalog.views.push_back({view.name, view.columns, planned.key, view.indexes});
    catalog.places.push_back({planned.rows, planned.errors, planned.indexes, planned.upstream, planned.key_not_null});
  }
  return catalog;
}

std::optional<StoredCatalog> StoredCatalog::Read(StoreReader& store) {
  const std::optional<int64_t> format = ReadMeta<int64_t>(store, Meta::kFormat);
  if (!format) return std::nullopt;
  RequireFormat(*format);
  std::optional<StoredCatalog> catalog = ReadMeta<StoredCatalog>(store, Meta::kCatalog);
  if (!catalog || !IsConsistent(*catalog)) Throw(sqlstate::kCorruption, "the store has lost its catalog");
  return catalog;
}

void StoredCatalog::Write(Store& store) const {
  WriteMeta(store, Meta::kCatalog, *this);
  WriteMeta(store, Meta::kFormat, kStoreFormat);
}

StoredCatalog StoredCatalog::ReadNext(StoreReader& store) {
  std::optional<StoredCatalog> catalog = ReadMeta<StoredCatalog>(store, Meta::kNextCatalog);
  if (!catalog || !IsConsistent(*catalog))
    Throw(sqlstate::kCorruption, "the store has lost the catalog of its rebuild");
  return std::move(*catalog);
}

void StoredCatalog::WriteAsNext(Store& store) const { WriteMeta(store, Meta::kNextCatalog, *this); }

std::optional<Schema> StoredCatalog::Place(const Schema& schema) const {
  const auto are_alike = [](const Unit& one, const Unit& other) { return one.Covers(other) && other.Covers(one); };
  if (!std::ranges::equal(units, UnitsOf(schema.plan()).all, are_alike)) return std::nullopt;
  std::vector<uint32_t> table_ids;
  table_ids.reserve(tables.size());
  for (const RelationPlan& table : tables) table_ids.push_back(table.id);
  return schema.Renumbered(units, table_ids);
}

void PinCollations(Store& store, const Plan& plan, bool forgets_unused) {
  std::map<std::string, std::string> versions;
  const auto note = [&](const Type& type) {
    if (IsIcuCollation(CollationOf(type)))
      versions[std::string(CollationOf(type))] = CollationVersion(CollationOf(type));
  };
  for (const RelationPlan& relation : plan.relations) {
    for (const Field& column : relation.columns) note(column.type);
  }
  for (const IndexPlan& index : plan.indexes) {
    for (const SortKey& key : index.order) note(key.value->type);
    for (const ExprPtr& key : index.key) note(key->type);
  }
  for (const SummaryPlan& summary : plan.summaries) {
    for (const ExprPtr& key : summary.key) note(key->type);
    for (const AggregateCall& call : summary.grouping.calls) {
      for (const ExprPtr& argument : call.aggregate.args) note(argument->type);
    }
  }
  const auto stored =
      ReadMeta<decltype(versions)>(store.writer_view(), Meta::kCollations).value_or(decltype(versions)());
  for (const auto& [collation, version] : stored) {
    if (!forgets_unused) versions.emplace(collation, version);
    if (!versions.contains(collation) || versions[collation] == version) continue;
    Throw(MakeError(sqlstate::kWrongState,
                    "the data folder is sorted by version {} of the collation {}, and this machine's ICU has {}",
                    version, collation, versions[collation])
              .WithHint("run with the ICU that made it, or give --data a new folder"));
  }
  if (versions != stored) WriteMeta(store, Meta::kCollations, versions);
}

void WriteSchemaText(Store& store, const SchemaText& text) { WriteMeta(store, Meta::kSchemaText, text); }

SchemaText ReadSchemaText(StoreReader& store) {
  std::optional<SchemaText> text = ReadMeta<SchemaText>(store, Meta::kSchemaText);
  if (!text) Throw(sqlstate::kCorruption, "the store has lost its schema files");
  return std::move(*text);
}

std::string PackedText(const SchemaText& text) { return Pack(text); }

std::optional<Schema> CompileStoredText(StoreReader& store) {
  const SchemaText text = ReadSchemaText(store);
  Result<Schema> schema = Schema::Compile(text.files, text.options);
  return schema.ok() ? std::optional(std::move(*schema)) : std::nullopt;
}

StoredStatus StoredStatus::Read(StoreReader& store) {
  std::optional<StoredStatus> status = ReadMeta<StoredStatus>(store, Meta::kStatus);
  if (!status) Throw(sqlstate::kCorruption, "the store has lost its offsets");
  return std::move(*status);
}

std::string StoredStatus::Packed() const { return Pack(*this); }

StoreStatus StoredStatus::Describe(const StoredCatalog& catalog) const {
  if (counts.size() != catalog.views.size()) Throw(sqlstate::kCorruption, "the store has lost its counts of rows");
  StoreStatus status{.partitions = partitions,
                     .frontier_us = frontier_us,
                     .trail = trail,
                     .has_caught_up = has_caught_up,
                     .has_heartbeats = has_heartbeats,
                     .incomplete = incomplete,
                     .changes_waiting = changes_waiting,
                     .records_skipped = skips.count,
                     .is_restored = is_restored};
  status.schema_version = catalog.version;
  if (change.build) status.rebuild = change.build->status;
  status.schema_refusal = change.refusal;
  status.transactions = transactions;
  for (size_t i = 0; i < catalog.views.size(); ++i) {
    int64_t errors = counts.at(i).key_errors + counts.at(i).unplaced_errors;
    for (const uint32_t upstream : catalog.places[i].upstream) errors += counts.at(upstream).unplaced_errors;
    status.views.push_back({catalog.views[i].name, counts[i].rows, errors, skips.DoubtOf(catalog.views[i].name)});
  }
  return status;
}

}  // namespace viewkeeper
