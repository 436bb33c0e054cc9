#include "views/plan/planner.h"

#include <algorithm>
#include <numeric>

#include "views/plan/array_joins.h"
#include "views/plan/normalize.h"
#include "views/plan/retention.h"
#include "views/plan/stage_planner.h"
#include "views/plan/unique_key.h"
#include "views/plan/units.h"

namespace viewkeeper {
namespace {

// Gives an error the place of the view that it arose in.
void ForView(const View& view, absl::FunctionRef<void()> work) {
  if (const Status status = Catch(work); !status.ok()) Throw(Error(status.error()).At(view.place));
}

class Planner {
 public:
  explicit Planner(Plan& plan) : plan_(plan), catalog_(plan.catalog) {}

  void Run(const std::vector<std::string>& keep_columns) {
    for (const View& view : catalog_.views) ForView(view, [&] { queries_.push_back(NormalizeUnordered(*view.query)); });
    stored_ = LayOutTables(plan_, queries_, keep_columns);
    PlanRetention(plan_, stored_);
    std::vector<uint32_t> by_name(catalog_.views.size());
    std::iota(by_name.begin(), by_name.end(), 0);
    std::ranges::sort(by_name, {}, [&](uint32_t id) { return catalog_.views[id].name; });
    for (const uint32_t id : by_name) Planned(id);
    uint32_t next_id = 0;
    for (size_t table = 0; table < plan_.tables.size(); ++table) plan_.relations[table].id = next_id++;
    for (StagePlan& stage : plan_.stages) stage.id = next_id++;
  }

  void RunAlone(uint32_t id) {
    queries_.resize(catalog_.views.size());
    NormalizeWithUpstream(id);
    stored_ = LayOutTables(plan_, queries_, {});
    Planned(id);
  }

 private:
  struct Resolving {
    ViewPlan& view;
    ArrayJoins array_joins;
  };

  void NormalizeWithUpstream(uint32_t id) {
    if (!normalized_.insert(id).second) return;
    queries_[id] = NormalizeUnordered(*catalog_.views[id].query);
    ForEachQuery(queries_[id], [&](const Query& nested) {
      for (const Source& source : nested.sources) {
        if (source.kind == Source::Kind::kView) NormalizeWithUpstream(source.relation);
      }
    });
  }

  // The view's position in the plan.
  uint32_t Planned(uint32_t id) {
    if (!planned_.contains(id)) ForView(catalog_.views[id], [&] { PlanView(id); });
    return planned_.at(id);
  }

  void PlanView(uint32_t id) {
    const View& view = catalog_.views[id];
    ViewPlan planned{.catalog_view = id};
    Query query = queries_[id];
    Resolving resolving{planned, ArrayJoins(catalog_.conventions, view.slot_count)};
    Resolve(query, resolving);
    planned.key = view.declared_key ? view.declared_key : DeriveKey(plan_, query);
    planned.key_not_null = planned.key && std::ranges::all_of(*planned.key, [&](uint32_t column) {
                             return IsKeyOfTable(query, BeforeGrouping(query, query.outputs[column]));
                           });
    const auto position = static_cast<uint32_t>(plan_.views.size());
    plan_.views.push_back(std::move(planned));
    planned_[id] = position;

    ViewPlan& added = plan_.views.back();
    added.relation =
        StagePlanner(plan_, position, resolving.array_joins.next_slot()).PlanView(std::move(query), added.key);
    RelationPlan& relation = plan_.relations[added.relation];
    relation.name = view.name;
    relation.columns = view.columns;
    added.rows = added.key && relation.group == added.key ? relation.space : plan_.NewSpace();
    added.errors = plan_.NewSpace();
    for (size_t i = 0; i < view.indexes.size(); ++i) added.indexes.push_back(plan_.NewSpace());
  }

  bool IsKeyOfTable(const Query& query, const ExprPtr& value) const {
    return std::ranges::any_of(query.sources, [&](const Source& source) {
      return source.kind == Source::Kind::kTable && !source.left_join && plan_.relations[source.relation].is_table &&
             Find(*ColumnsAt(source, plan_.relations[source.relation].key), value);
    });
  }

  // Points each table and view in FROM at its relation, and bridges joins on arrays.
  void Resolve(Query& query, Resolving& resolving) {
    for (Source& source : query.sources) {
      if (source.kind == Source::Kind::kTable || source.kind == Source::Kind::kView) {
        Resolve(source, resolving.view);
        resolving.array_joins.AddRelation(source);
      }
      for (QueryPtr& nested : source.queries) Resolve(nested, resolving);
    }
    ForEachExpr(query, [&](ExprPtr& expr) { Resolve(expr, resolving); });
    resolving.array_joins.Bridge(query);
  }

  void Resolve(QueryPtr& query, Resolving& resolving) {
    auto copy = std::make_shared<Query>(*query);
    Resolve(*copy, resolving);
    query = std::move(copy);
  }

  void Resolve(ExprPtr& expr, Resolving& resolving) {
    expr = EditArgs(expr, [&](ExprPtr& arg) { Resolve(arg, resolving); });
    if (!expr->query) return;
    auto copy = std::make_shared<Expr>(*expr);
    Resolve(copy->query, resolving);
    expr = std::move(copy);
  }

  void Resolve(Source& source, ViewPlan& view) {
    if (source.kind == Source::Kind::kView) {
      const uint32_t position = Planned(source.relation);
      const ViewPlan& upstream = plan_.views[position];
      std::vector<uint32_t> all = upstream.upstream;
      all.push_back(position);
      for (const uint32_t other : all) {
        if (std::ranges::count(view.upstream, other) == 0) view.upstream.push_back(other);
      }
      source.kind = Source::Kind::kTable;
      source.relation = upstream.relation;
    } else {
      const StoredTable& table = stored_.at(source.relation);
      std::vector<ExprPtr> columns;
      columns.reserve(table.columns.size());
      for (const uint32_t declared : table.columns) columns.push_back(source.columns[declared]);
      source.columns = std::move(columns);
      source.relation = table.relation;
    }
    const RelationPlan& relation = plan_.relations[source.relation];
    for (size_t i = 0; i < source.columns.size(); ++i) {
      view.slot_names[source.columns[i]->slot] = source.alias + "." + relation.columns[i].name;
    }
  }

  Plan& plan_;
  const Catalog& catalog_;
  std::vector<Query> queries_;
  std::set<uint32_t> normalized_;
  StoredTables stored_;
  std::map<uint32_t, uint32_t> planned_;
};

}  // namespace

SpaceId Plan::NewSpace() {
  if (next_space == kSpacesMax) Throw(sqlstate::kLimitExceeded, "the views need over {} stored parts", kSpacesMax);
  return next_space++;
}

Result<Plan> MakePlan(Catalog catalog, const std::vector<std::string>& keep_columns) {
  return Catch([&] {
    Plan plan{.catalog = std::move(catalog)};
    Planner(plan).Run(keep_columns);
    return plan;
  });
}

Result<Plan> PlanAlone(Catalog catalog, uint32_t view) {
  return Catch([&] {
    Plan plan{.catalog = std::move(catalog)};
    plan.catalog.retention.clear();
    Planner(plan).RunAlone(view);
    return plan;
  });
}

}  // namespace viewkeeper
