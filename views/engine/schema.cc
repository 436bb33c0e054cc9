#include "views/engine/schema.h"

#include "views/plan/explain.h"
#include "views/plan/planner.h"

namespace viewkeeper {

Result<Schema> Schema::Compile(const std::vector<SchemaFile>& files, const SchemaOptions& options) {
  return Catch([&] {
    Catalog catalog = LoadSchema(files, options.conventions, options.retain).OrThrow();
    return Schema(std::make_shared<const Plan>(MakePlan(std::move(catalog), options.keep_columns).OrThrow()),
                  std::make_shared<const SchemaText>(SchemaText{files, options}));
  });
}

const Catalog& Schema::catalog() const { return plan_->catalog; }

std::span<const TableLayout> Schema::tables() const { return plan_->tables; }

std::string Schema::Explain() const { return viewkeeper::Explain(*plan_); }

}  // namespace viewkeeper
