#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/engine/stored_catalog.h"
#include "views/engine/table_mapping.h"

namespace viewkeeper {

// What it takes to bring a store to another schema. The functions throw a Failure.
//
// Whatever is built is computed from copies of the tables that it reads, which then replace those tables. So the
// version in use is never disturbed, and one way serves for new views, new indexes, regrouped tables and dropped
// columns.
struct SchemaChange {
  struct Table {
    std::optional<TableMapping> mapping;  // Absent if it starts empty.
    bool is_copied = false;
    bool lacks_retained_rows = false;  // Retention has dropped rows that it might now keep.
  };

  struct View {
    std::optional<uint32_t> source;  // The stored view of that name.
    bool means_the_same = false;
    bool is_built = false;
  };

  Schema schema;  // It also stores the columns that are carried along.
  Units units;
  std::vector<uint8_t> built;  // For each unit.
  std::vector<Table> tables;
  std::vector<View> views;
  bool changes_retention = false;

  // `before` is the stored schema as this release compiles it, if it does.
  static SchemaChange Between(const StoredCatalog& stored, const std::optional<Schema>& before, bool has_dropped_rows,
                              const Schema& wanted, bool forgets_columns);

  // Why some of `needed`, which is one of the schema's tables or a part of one, can only come from the source.
  std::optional<std::string> Lack(const StoredCatalog& stored, const TableLayout& needed) const;
  // Absent unless it takes a bootstrap.
  std::optional<Error> WhyNotLocal(const StoredCatalog& stored) const;
  // Whether events that were decoded for the stored layouts will do.
  bool ReadsEventsAlike() const;

  // The schema with the stored numbers for what is kept, and unused ones for what is built.
  Schema Place(const StoredCatalog& stored, ChangeState& state) const;
};

// For `check`: what starting under `wanted` would do to each view and table. The store may be in use.
std::string DescribeChange(StoreReader& store, const Schema& wanted, bool forgets_columns);

}  // namespace viewkeeper
