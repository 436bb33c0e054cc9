#include "views/engine/read_path.h"

#include <algorithm>

#include "views/table/group_format.h"

namespace viewkeeper {
namespace {

using Op = RowFilter::Op;

const RowFilter* PinOf(const RowRequest& request, uint32_t column) {
  const auto found = std::ranges::find_if(request.filters, [&](const RowFilter& filter) {
    return filter.column == column && (filter.op == Op::kEq || filter.op == Op::kIsNull);
  });
  return found == request.filters.end() ? nullptr : &*found;
}

// Returns how well the filters narrow the range.
int Narrow(const ViewInfo& view, const std::vector<IndexColumn>& columns, const RowRequest& request, std::string prefix,
           KeyRange& range) {
  size_t pinned = 0;
  for (; pinned < columns.size() && PinOf(request, columns[pinned].column) != nullptr; ++pinned) {
    const RowFilter& pin = *PinOf(request, columns[pinned].column);
    AppendKey(view.columns[pin.column].type, pin.op == Op::kEq ? pin.value : Value(), prefix, columns[pinned].order);
  }
  range = {prefix, PrefixEnd(prefix)};
  if (pinned == columns.size()) return INT32_MAX;
  bool bounded = false;
  for (const RowFilter& filter : request.filters) {
    const bool is_lower = filter.op == Op::kGreater || filter.op == Op::kGreaterOrEq;
    const bool is_upper = filter.op == Op::kLess || filter.op == Op::kLessOrEq;
    if (filter.column != columns[pinned].column || !(is_lower || is_upper)) continue;
    std::string bound = prefix;
    AppendKey(view.columns[filter.column].type, filter.value, bound, columns[pinned].order);
    if (is_lower != columns[pinned].order.descending) {
      range.begin = std::max(range.begin, bound);
    } else {
      range.end = std::min(range.end, PrefixEnd(bound));
    }
    bounded = true;
  }
  return static_cast<int>(2 * pinned) + (bounded ? 1 : 0);
}

bool Holds(const Type& type, const RowFilter& filter, Value value) {
  if (filter.op == Op::kIsNull || filter.op == Op::kIsNotNull) return value.is_null() == (filter.op == Op::kIsNull);
  if (value.is_null()) return false;
  const int order = Compare(type, value, filter.value);
  if (order == 0) return filter.op == Op::kEq || filter.op == Op::kLessOrEq || filter.op == Op::kGreaterOrEq;
  if (order < 0) return filter.op == Op::kNotEq || filter.op == Op::kLess || filter.op == Op::kLessOrEq;
  return filter.op == Op::kNotEq || filter.op == Op::kGreater || filter.op == Op::kGreaterOrEq;
}

}  // namespace

std::optional<Direction> DirectionFor(std::vector<IndexColumn> columns, const RowRequest& request) {
  const auto drop_idle = [&](std::vector<IndexColumn>& list) {
    std::vector<uint32_t> seen;
    std::erase_if(list, [&](const IndexColumn& item) {
      seen.push_back(item.column);
      return PinOf(request, item.column) != nullptr || std::ranges::count(seen, item.column) > 1;
    });
  };
  std::vector<IndexColumn> wanted = request.order;
  drop_idle(wanted);
  drop_idle(columns);
  // The columns end with the view's key, after which no order is left to decide.
  const size_t shared = std::min(wanted.size(), columns.size());
  wanted.resize(shared);
  columns.resize(shared);
  if (wanted == columns) return Direction::kForward;
  for (IndexColumn& item : columns) item.order = {!item.order.descending, !item.order.nulls_first};
  return wanted == columns ? std::optional(Direction::kBackward) : std::nullopt;
}

std::vector<IndexColumn> PathColumns(const ViewInfo& view, std::optional<uint32_t> index) {
  std::vector<IndexColumn> columns = index ? view.indexes[*index].columns : std::vector<IndexColumn>();
  for (const uint32_t column : StorageKey(view.key, view.columns.size())) columns.push_back({column});
  return columns;
}

KeyRange RangeOf(const ViewInfo& view, const StoredCatalog::ViewPlace& place, std::optional<uint32_t> index,
                 const RowRequest& request) {
  KeyRange range;
  Narrow(view, PathColumns(view, index), request, SpaceKey(index ? place.indexes[*index] : place.rows), range);
  return range;
}

ReadPath ChooseReadPath(const ViewInfo& view, const StoredCatalog::ViewPlace& place, const RowRequest& request) {
  std::optional<ReadPath> best;
  int best_score = -1;
  const auto consider = [&](bool by_index, SpaceId space, const std::vector<IndexColumn>& columns) {
    const std::optional<Direction> direction = DirectionFor(columns, request);
    KeyRange range;
    const int score = Narrow(view, columns, request, SpaceKey(space), range);
    if (!direction || score <= best_score) return;
    best = {by_index, std::move(range), *direction};
    best_score = score;
  };
  consider(false, place.rows, PathColumns(view, std::nullopt));
  for (uint32_t i = 0; i < view.indexes.size(); ++i) consider(true, place.indexes[i], PathColumns(view, i));
  if (best) return std::move(*best);
  std::string columns;
  for (const IndexColumn& item : request.order) {
    columns += fmt::format("{}{}{}", columns.empty() ? "" : ", ", view.columns[item.column].name,
                           item.order.descending ? " DESC" : "");
  }
  Throw(MakeError(sqlstate::kBadParameter, "neither the key nor an index of {} gives that order", view.name)
            .WithHint(fmt::format("add CREATE INDEX ON {} ({}) to the schema", view.name, columns)));
}

bool MayMatch(const ViewInfo& view, const std::vector<RowFilter>& filters, RowView row) {
  return std::ranges::all_of(filters, [&](const RowFilter& filter) {
    return row[filter.column].is_error() || Holds(view.columns[filter.column].type, filter, row[filter.column]);
  });
}

}  // namespace viewkeeper
