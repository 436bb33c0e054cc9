#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/engine/change_state.h"
#include "views/engine/schema.h"
#include "views/engine/skipped_records.h"
#include "views/engine/view_reader.h"
#include "views/maintain/view_format.h"
#include "views/plan/units.h"
#include "views/store/format_file.h"

namespace viewkeeper {

// What a store says of itself: enough to read its views with no schema file, and to tell whether a plan fits it.
struct StoredCatalog {
  struct ViewPlace {
    SpaceId rows = 0;
    SpaceId errors = 0;
    std::vector<SpaceId> indexes;
    std::vector<uint32_t> upstream;
    bool key_not_null = false;
  };

  int64_t version = 1;
  Conventions conventions;
  std::vector<ViewInfo> views;
  std::vector<ViewPlace> places;     // For each view.
  std::vector<RelationPlan> tables;  // So that a release which plans otherwise can still find their rows.
  std::vector<TableLayout> layouts;
  std::vector<Unit> units;

  static StoredCatalog Of(const Plan& plan);
  // Absent for an empty store. Throws storage faults, and refuses a newer format.
  static std::optional<StoredCatalog> Read(StoreReader& store);
  void Write(Store& store) const;
  // That of the version which is being built.
  static StoredCatalog ReadNext(StoreReader& store);
  void WriteAsNext(Store& store) const;

  // The schema with this catalog's numbers. Absent unless it stores just the same.
  std::optional<Schema> Place(const Schema& schema) const;
};

// ICU's sort keys are part of stored keys. This notes their versions when they are first used, and refuses others
// afterwards.
void PinCollations(Store& store, const Plan& plan, bool forgets_unused);

// The files that the store was made from, for tools that must plan as its writer does.
void WriteSchemaText(Store& store, const SchemaText& text);
SchemaText ReadSchemaText(StoreReader& store);
std::string PackedText(const SchemaText& text);
// Absent if this release refuses the files.
std::optional<Schema> CompileStoredText(StoreReader& store);

// What changes with each commit.
struct StoredStatus {
  std::vector<PartitionProgress> partitions;
  std::vector<ViewCounts> counts;
  int64_t frontier_us = 0;
  FrontierTrail trail;
  int64_t clock = 0;  // A timestamptz.
  bool has_caught_up = false;
  bool has_heartbeats = false;
  std::optional<Error> incomplete;
  int64_t changes_waiting = 0;
  int64_t purges = 0;  // Times that retention has dropped rows.
  int64_t purges_scrubbed = 0;
  SkipLedger skips;
  bool is_restored = false;
  ChangeState change;
  std::string transactions;

  static StoredStatus Read(StoreReader& store);
  std::string Packed() const;
  StoreStatus Describe(const StoredCatalog& catalog) const;
};

}  // namespace viewkeeper
