#include "service/shard/read_router.h"

#include <algorithm>

#include "service/cdc/shard_scope.h"
#include "service/http/probes.h"
#include "service/http/row_query.h"
#include "service/http/rows.h"
#include "views/plan/plan.h"

namespace viewkeeper {

ReadRouter::ReadRouter(const Schema& schema, std::shared_ptr<const Sharding> sharding)
    : conventions_(schema.catalog().conventions), sharding_(std::move(sharding)) {
  for (const ViewPlan& planned : schema.plan().views) {
    const View& view = schema.plan().ViewOf(planned);
    views_.push_back({{view.name, view.columns, planned.key, view.indexes}, sharding_->views[planned.catalog_view]});
  }
}

const ReadRouter::RoutedView& ReadRouter::ViewOf(const Target& target) const {
  const std::string& name = target.segments[2].text;
  for (const RoutedView& view : views_) {
    if (view.info.name == name) return view;
  }
  throw HttpFailure{
      404,
      MakeError(sqlstate::kUndefinedTable, "there is no view named {}", name).WithHint("/v1/views lists the views")};
}

std::optional<int32_t> ReadRouter::PartitionOfKey(const RoutedView& view, const Target& target,
                                                  int32_t partitions) const {
  Arena arena;
  const std::vector<Value> key =
      ParseKey(view.info, std::span(target.segments).subspan(kRowsPathSegments), conventions_, arena);
  std::vector<RowFilter> bounds;
  for (size_t i = 0; i < key.size(); ++i) {
    if (!key[i].is_null()) bounds.push_back({(*view.info.key)[i], RowFilter::Op::kEq, key[i]});
  }
  return PartitionOf(view, bounds, partitions);
}

std::optional<int32_t> ReadRouter::PartitionOfList(const RoutedView& view, const Target& target,
                                                   int32_t partitions) const {
  Arena arena;
  ReadOptions options{.projection = {view.info, conventions_}};
  const RowQuery query = ParseRowQuery(view.info, target.parameters, conventions_, arena, options);
  return PartitionOf(view, BoundsOf(query.filters), partitions);
}

std::optional<int32_t> ReadRouter::PartitionOf(const RoutedView& view, const std::vector<RowFilter>& bounds,
                                               int32_t partitions) const {
  std::vector<Value> root_key;
  for (const std::set<uint32_t>& columns : view.shards.root_columns) {
    const auto pin = std::ranges::find_if(bounds, [&](const RowFilter& bound) {
      return bound.op == RowFilter::Op::kEq && columns.contains(bound.column);
    });
    if (pin == bounds.end()) return std::nullopt;
    root_key.push_back(pin->value);
  }
  return PartitionOfRoot(sharding_->root_key, root_key, partitions);
}

}  // namespace viewkeeper
