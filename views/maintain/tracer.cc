#include "views/maintain/tracer.h"

#include <algorithm>

#include "views/exec/stage_runner.h"

namespace viewkeeper {
namespace {

// The path by which a stage's key is itself the key of its anchor's rows.
Path PathToAnchor(const RelationPlan& relation, const TriggerPlan& anchor) {
  std::vector<uint32_t> columns;
  columns.reserve(anchor.start.size());
  for (const KeyPart& part : anchor.start)
    columns.push_back(part.value->kind == Expr::Kind::kColumn ? part.value->slot : UINT32_MAX);
  if (columns == relation.group) return {Path::Kind::kGroup};
  return {relation.is_table && columns == relation.key ? Path::Kind::kKey : Path::Kind::kAll};
}

}  // namespace

std::set<Tracer::TableKey> Tracer::Trace(const ViewPlan& view, RowView key) {
  const Plan& plan = database_.plan();
  const RelationPlan& output = plan.relations[view.relation];
  const auto encode = [&](auto value_of) {
    std::string bytes;
    for (size_t i = 0; i < key.size(); ++i) {
      if (value_of(i).is_error()) return std::string("\xff");
      AppendKey(output.columns[(*view.key)[i]].type, value_of(i), bytes);
    }
    return bytes;
  };
  const std::string wanted_key = encode([&](size_t i) { return key[i]; });
  if (output.group == view.key) {
    const StagePlan& stage = *std::ranges::find(plan.stages, view.relation, &StagePlan::output);
    Run(stage, key);
    const TriggerPlan* anchor = key.empty() ? nullptr : &stage.triggers[stage.anchor];
    const RelationPlan* start = anchor != nullptr ? &plan.relations[anchor->relation] : nullptr;
    if (start != nullptr && start->is_table &&
        PathToAnchor(*start, *anchor).kind == (start->locator == 0 ? Path::Kind::kGroup : Path::Kind::kKey)) {
      found_.emplace(anchor->relation, wanted_key);
    }
  } else {
    ScanAll(view.relation, [&](const RowImage& row) {
      if (encode([&](size_t i) { return row.values[(*view.key)[i]]; }) == wanted_key) OnRow(view.relation, row);
    });
  }
  // A relation reads only those numbered before it.
  while (!wanted_.empty()) Resolve(wanted_.rbegin()->first);
  return found_;
}

void Tracer::OnRow(RelationId relation, const RowRef& row) {
  if (database_.plan().relations[relation].is_table) {
    if (found_.size() <= rows_max_) found_.emplace(relation, row.key);
    return;
  }
  Wanted& wanted = wanted_[relation];
  if (wanted.groups.size() + wanted.rows.size() > rows_max_) return;
  row.group.data() == nullptr ? wanted.rows.emplace(row.bytes) : wanted.groups.emplace(row.group);
}

void Tracer::OnSummary(const Selection& summary, std::string_view key) {
  wanted_[summary.relation].summary_keys[&summary].emplace(key);
}

void Tracer::ScanAll(RelationId relation, absl::FunctionRef<void(const RowImage&)> visit) {
  std::vector<Value> values;
  database_.ScanInPages(
      relation, {}, {}, false, [&](const RowRef& row) { visit(Decode(row, values)); }, [] {});
}

void Tracer::Resolve(RelationId relation) {
  Wanted& wanted = wanted_[relation];
  const std::set<std::string> rows = std::exchange(wanted.rows, {});
  RowEvaluator evaluate(database_.plan().catalog.conventions);
  const auto is_summed = [&](const auto& entry) {
    const auto& [summary, keys] = entry;
    std::string key;
    return !evaluate.RulesOut(summary->filter) && !SqlErrorOf([&] { evaluate.AppendKeys(entry.first->key, key); }) &&
           keys.contains(key);
  };
  if (!rows.empty() || !wanted.summary_keys.empty()) {
    ScanAll(relation, [&](const RowImage& row) {
      evaluate.Use(row.values);
      if (rows.contains(std::string(row.bytes)) || std::ranges::any_of(wanted.summary_keys, is_summed))
        OnRow(relation, row);
    });
  }
  const std::set<std::string> groups = std::move(wanted.groups);
  wanted_.erase(relation);
  for (const StagePlan& stage : database_.plan().stages) {
    if (stage.output == relation) RunGroups(stage, groups);
  }
}

// Keys cannot be decoded, so their values are taken from the rows that give them.
void Tracer::RunGroups(const StagePlan& stage, const std::set<std::string>& groups) {
  std::set<std::string> keys;
  for (const std::string& group : groups) {
    if (group.starts_with(stage.group_prefix)) keys.insert(group.substr(stage.group_prefix.size()));
  }
  if (keys.empty()) return;
  if (stage.key.empty()) return Run(stage, {});
  const TriggerPlan& anchor = stage.triggers[stage.anchor];
  const Path path = PathToAnchor(database_.plan().relations[anchor.relation], anchor);
  RowEvaluator evaluate(database_.plan().catalog.conventions);
  Arena arena;
  std::vector<Value> values;
  std::vector<std::vector<Value>> runs;
  const auto visit = [&](const RowRef& row) {
    evaluate.Use(Decode(row, values).values);
    std::string key;
    std::vector<Value> parts;
    const auto compute = [&] {
      for (const KeyPart& part : anchor.start)
        AppendKey(part.value->type, parts.emplace_back(evaluate(part.value)), key);
    };
    if (SqlErrorOf(compute) || keys.erase(key) == 0) return;
    for (Value& part : runs.emplace_back(std::move(parts))) part = part.CopyTo(arena);
  };
  for (const std::string& key : path.kind == Path::Kind::kAll ? std::set<std::string>{""} : keys) {
    database_.ScanInPages(anchor.relation, path, key, false, visit, [] {});
  }
  for (const std::vector<Value>& key : runs) Run(stage, key);
}

void Tracer::Run(const StagePlan& stage, RowView key) {
  RowList rows;
  database_.Observe(this);
  StageRunner(database_, stage).Run(key, now_, rows);
  database_.Observe(nullptr);
}

}  // namespace viewkeeper
