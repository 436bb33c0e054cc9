#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "views/base/error.h"
#include "views/catalog/catalog.h"
#include "views/plan/table_layout.h"
#include "views/sql/schema_loader.h"

namespace viewkeeper {

struct Plan;
struct Unit;

struct SchemaOptions {
  Conventions conventions;
  std::vector<std::string> keep_columns;  // "table.column" or "table.*": stored though no view reads them.
  std::vector<std::string> retain;        // "TABLE=PREDICATE".
};

// What a Schema is compiled from.
struct SchemaText {
  std::vector<SchemaFile> files;
  SchemaOptions options;
};

// Schema files, bound and planned. Immutable, cheap to copy, and safe to share between threads.
class Schema {
 public:
  static Result<Schema> Compile(const std::vector<SchemaFile>& files, const SchemaOptions& options);

  const Catalog& catalog() const;
  // The tables that are stored. A ChangeBatch refers to them by position.
  std::span<const TableLayout> tables() const;
  const Plan& plan() const { return *plan_; }
  const SchemaText& text() const { return *text_; }

  // The same schema, stored in other spaces. See Renumber().
  Schema Renumbered(const std::vector<Unit>& units, const std::vector<uint32_t>& table_ids) const;

  // What `check` prints: each view's key, indexes, plan and worst fan-out, and each table's layout.
  std::string Explain() const;

 private:
  Schema(std::shared_ptr<const Plan> plan, std::shared_ptr<const SchemaText> text)
      : plan_(std::move(plan)), text_(std::move(text)) {}

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<const SchemaText> text_;
};

}  // namespace viewkeeper
