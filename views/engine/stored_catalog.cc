#include "views/engine/stored_catalog.h"

#include <algorithm>

#include "views/maintain/meta.h"
#include "views/plan/explain.h"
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
  archive(it.rows, it.errors, it.indexes, it.upstream, it.fingerprint);
}
void Fields(auto& archive, RelationPlan& it) {
  archive(it.name, it.columns, it.is_table, it.key, it.group, it.space, it.member, it.locator);
}
void Fields(auto& archive, StoredCatalog& it) {
  archive(it.conventions, it.views, it.places, it.tables, it.tables_fingerprint);
}

void Fields(auto& archive, SchemaFile& file) { archive(file.path, file.text); }
void Fields(auto& archive, SchemaText& it) {
  archive(it.files, it.options.conventions, it.options.keep_columns, it.options.retain);
}

void Fields(auto& archive, Error& error) { archive(error.sqlstate, error.message, error.hint); }
void Fields(auto& archive, ViewCounts& counts) { archive(counts.rows, counts.key_errors, counts.unplaced_errors); }
void Fields(auto& archive, PartitionProgress& it) {
  archive(it.topic, it.partition, it.next_offset, it.last_record_hash, it.source_time_us, it.connector,
          it.deletes_by_tombstone);
}
void Fields(auto& archive, FrontierTrail& it) { archive(it.read_us, it.connector_us, it.kafka_us, it.apply_us); }
void Fields(auto& archive, StoredStatus& it) {
  archive(it.partitions, it.counts, it.frontier_us, it.trail, it.clock, it.has_caught_up, it.has_heartbeats,
          it.incomplete, it.changes_waiting, it.purges, it.purges_scrubbed, it.skips, it.is_restored);
}

namespace {

[[noreturn]] void Refuse(const std::string& difference) {
  Throw(MakeError(sqlstate::kWrongState, "the data folder was made for another schema: {}", difference)
            .WithHint("use the schema files and settings that it was made with, or give --data a new folder"));
}

std::optional<size_t> FindByName(const StoredCatalog& catalog, const std::string& name) {
  const auto found = std::ranges::find(catalog.views, name, &ViewInfo::name);
  return found == catalog.views.end() ? std::nullopt : std::optional<size_t>(found - catalog.views.begin());
}

}  // namespace

StoredCatalog StoredCatalog::Of(const Plan& plan) {
  StoredCatalog catalog{.conventions = plan.catalog.conventions, .tables_fingerprint = FingerprintTables(plan)};
  catalog.tables.assign(plan.relations.begin(), plan.relations.begin() + static_cast<ptrdiff_t>(plan.tables.size()));
  for (uint32_t id = 0; id < plan.views.size(); ++id) {
    const ViewPlan& planned = plan.views[id];
    const View& view = plan.ViewOf(planned);
    catalog.views.push_back({view.name, view.columns, planned.key, view.indexes});
    catalog.places.push_back({planned.rows, planned.errors, planned.indexes, planned.upstream, Fingerprint(plan, id)});
  }
  return catalog;
}

std::optional<StoredCatalog> StoredCatalog::Read(StoreReader& store) {
  const std::optional<int64_t> format = ReadMeta<int64_t>(store, Meta::kFormat);
  if (!format) return std::nullopt;
  if (*format != kStoreFormat) {
    Throw(MakeError(sqlstate::kWrongState, "the data folder has format {}, and this release reads format {}", *format,
                    kStoreFormat)
              .WithHint("run the release that wrote it, or a newer one"));
  }
  std::optional<StoredCatalog> catalog = ReadMeta<StoredCatalog>(store, Meta::kCatalog);
  if (!catalog) Throw(sqlstate::kCorruption, "the store has lost its catalog");
  return catalog;
}

void StoredCatalog::Write(Store& store) const {
  WriteMeta(store, Meta::kCatalog, *this);
  WriteMeta(store, Meta::kFormat, kStoreFormat);
}

void StoredCatalog::RequireSameAs(const StoredCatalog& wanted, bool has_other_settings) const {
  if (conventions.time_zone_name() != wanted.conventions.time_zone_name())
    Refuse("its time zone is " + conventions.time_zone_name());
  if (conventions.locale() != wanted.conventions.locale())
    Refuse("its locale is " + (conventions.locale().empty() ? "C.UTF-8" : conventions.locale()));
  for (const ViewInfo& view : views) {
    if (!FindByName(wanted, view.name)) Refuse(fmt::format("it has the view {}, which the schema lacks", view.name));
  }
  for (const ViewInfo& view : wanted.views) {
    if (!FindByName(*this, view.name)) Refuse(fmt::format("it lacks the view {}", view.name));
  }
  if (has_other_settings && tables_fingerprint != wanted.tables_fingerprint)
    Refuse("its keep-columns or retain differ");
  // A change to one view may renumber the others, so the columns, which name the likely one, are looked at first.
  for (const ViewInfo& view : wanted.views) {
    if (Pack(view.columns) != Pack(views[*FindByName(*this, view.name)].columns))
      Refuse(fmt::format("its view {} has other columns", view.name));
  }
  for (size_t i = 0; i < views.size(); ++i) {
    if (places[i].fingerprint != wanted.places[i].fingerprint)
      Refuse(fmt::format("its view {} has another query, key or index", views[i].name));
  }
  if (tables_fingerprint != wanted.tables_fingerprint) Refuse("its tables have other columns, keys or retention");
}

void PinCollations(Store& store, const Plan& plan) {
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
  if (versions.empty()) return;
  const auto stored = ReadMeta<decltype(versions)>(store.writer_view(), Meta::kCollations);
  if (!stored) return WriteMeta(store, Meta::kCollations, versions);
  for (const auto& [collation, version] : *stored) {
    if (versions[collation] == version) continue;
    Throw(MakeError(sqlstate::kWrongState,
                    "the data folder is sorted by version {} of the collation {}, and this machine's ICU has {}",
                    version, collation, versions[collation])
              .WithHint("run with the ICU that made it, or give --data a new folder"));
  }
}

void WriteSchemaText(Store& store, const SchemaText& text) { WriteMeta(store, Meta::kSchemaText, text); }

SchemaText ReadSchemaText(StoreReader& store) {
  std::optional<SchemaText> text = ReadMeta<SchemaText>(store, Meta::kSchemaText);
  if (!text) Throw(sqlstate::kCorruption, "the store has lost its schema files");
  return std::move(*text);
}

StoredStatus StoredStatus::Read(StoreReader& store) {
  std::optional<StoredStatus> status = ReadMeta<StoredStatus>(store, Meta::kStatus);
  if (!status) Throw(sqlstate::kCorruption, "the store has lost its offsets");
  return std::move(*status);
}

std::string StoredStatus::Packed() const { return Pack(*this); }

StoreStatus StoredStatus::Describe(const StoredCatalog& catalog) const {
  StoreStatus status{.partitions = partitions,
                     .frontier_us = frontier_us,
                     .trail = trail,
                     .has_caught_up = has_caught_up,
                     .has_heartbeats = has_heartbeats,
                     .incomplete = incomplete,
                     .changes_waiting = changes_waiting,
                     .records_skipped = skips.count,
                     .is_restored = is_restored};
  for (size_t i = 0; i < catalog.views.size(); ++i) {
    int64_t errors = counts.at(i).key_errors + counts.at(i).unplaced_errors;
    for (const uint32_t upstream : catalog.places[i].upstream) errors += counts.at(upstream).unplaced_errors;
    status.views.push_back({catalog.views[i].name, counts[i].rows, errors, skips.DoubtOf(catalog.views[i].name)});
  }
  return status;
}

}  // namespace viewkeeper
