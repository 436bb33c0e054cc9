#include "views/engine/schema.h"

#include "views/plan/explain.h"
#include "views/plan/planner.h"
#include "views/plan/units.h"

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

Schema Schema::Renumbered(const std::vector<Unit>& units, const std::vector<uint32_t>& table_ids) const {
  auto plan = std::make_shared<Plan>(*plan_);
  Renumber(*plan, units, table_ids);
  return {std::move(plan), text_};
}

std::string Schema::Explain() const { return viewkeeper::Explain(*plan_); }

}  // namespace viewkeeper
