#include <algorithm>

#include "views/sql/binder.h"

namespace viewkeeper::sql {
namespace {

using Kind = WindowCall::Kind;

// The bits of WindowDef's frame_options. Each bit for the end is the one above that for the start.
constexpr int kFrameGiven = 0x1;
constexpr int kFrameRows = 0x4;
constexpr int kFrameGroups = 0x8;
constexpr int kStartCurrentRow = 0x200;
constexpr int kStartPreceding = 0x800;
constexpr int kStartFollowing = 0x2000;
constexpr int kExcludeCurrentRow = 0x8000;
constexpr int kExcludeGroup = 0x10000;
constexpr int kExcludeTies = 0x20000;

struct WindowFunction {
  std::string_view name;
  Kind kind;
  size_t least_args;
  size_t most_args;
  TypeId result;  // kUnknown for that of the first argument.
};

constexpr WindowFunction kWindowFunctions[] = {
    {"row_number", Kind::kRowNumber, 0, 0, TypeId::kInt8},
    {"rank", Kind::kRank, 0, 0, TypeId::kInt8},
    {"dense_rank", Kind::kDenseRank, 0, 0, TypeId::kInt8},
    {"percent_rank", Kind::kPercentRank, 0, 0, TypeId::kFloat8},
    {"cume_dist", Kind::kCumeDist, 0, 0, TypeId::kFloat8},
    {"ntile", Kind::kNtile, 1, 1, TypeId::kInt4},
    {"lag", Kind::kLag, 1, 3, TypeId::kUnknown},
    {"lead", Kind::kLead, 1, 3, TypeId::kUnknown},
    {"first_value", Kind::kFirstValue, 1, 1, TypeId::kUnknown},
    {"last_value", Kind::kLastValue, 1, 1, TypeId::kUnknown},
    {"nth_value", Kind::kNthValue, 2, 2, TypeId::kUnknown},
};

const WindowFunction* FindWindowFunction(std::string_view name) {
  const auto* found = std::ranges::find(kWindowFunctions, name, &WindowFunction::name);
  return found == std::end(kWindowFunctions) ? nullptr : found;
}

// The position of a window in the WINDOW clause.
size_t WindowIndex(Nodes definitions, std::string_view name, const Site& site) {
  std::vector<std::string> names;
  for (const Node* node : definitions) names.emplace_back(node->window_def->name);
  if (std::ranges::count(names, name) > 1) {
    site.Fail(kWindowingError, fmt::format("window {} is already defined", name), "rename one of them");
  }
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  site.Fail(sqlstate::kUndefinedObject, fmt::format("window {} does not exist", name),
            Suggest(name, names, "define it in a WINDOW clause"));
}

bool SameIfSet(const ExprPtr& left, const ExprPtr& right) {
  return left && right ? SameExpr(*left, *right) : left == right;
}

bool SameBound(const FrameBound& left, const FrameBound& right) {
  return left.kind == right.kind && left.offset == right.offset && SameIfSet(left.edge, right.edge);
}

bool SameCall(const WindowCall& left, const WindowCall& right) {
  return left.kind == right.kind && SameExprs(left.args, right.args) && left.aggregate.name == right.aggregate.name &&
         SameExprs(left.aggregate.args, right.aggregate.args) && SameIfSet(left.filter, right.filter) &&
         left.frame.mode == right.frame.mode && left.frame.exclusion == right.frame.exclusion &&
         SameBound(left.frame.start, right.frame.start) && SameBound(left.frame.end, right.frame.end);
}

}  // namespace

bool IsWindowFunction(std::string_view name) { return FindWindowFunction(name) != nullptr; }

ExprPtr Binder::BindWindowCall(const PgQuery__FuncCall& call, Scope& scope) {
  if (!scope.clause.windows) {
    site_.Fail(kWindowingError, fmt::format("window functions are not allowed in {}", scope.clause.name),
               "select it in a subquery, and use its column");
  }
  if (call.agg_distinct || call.n_agg_order > 0) {
    site_.Refuse("DISTINCT, ORDER BY or WITHIN GROUP in a window function's call",
                 "aggregate in a subquery, and join to it");
  }
  const Override clause(scope.clause, {.name = "a window function or its window", .aggregates = true});
  WindowCall bound;
  const Type type = ResolveWindowCall(call, scope, bound);
  const PgQuery__WindowDef* window = call.over;
  Nodes visible = scope.window_definitions;
  if (*window->name != '\0') {
    visible = visible.first(WindowIndex(visible, window->name, At(window->location)));
    window = scope.window_definitions[visible.size()]->window_def;
  }
  const Override definitions(scope.window_definitions, visible);
  Windowing windowing = BindWindow(*window, scope);
  bound.frame = BindFrame(*window, windowing.order, scope);

  auto known = std::ranges::find_if(scope.windows, [&](const Windowing& other) {
    return SameKeys(other.partition, windowing.partition) && SameKeys(other.order, windowing.order);
  });
  if (known == scope.windows.end()) known = scope.windows.insert(known, std::move(windowing));
  for (const WindowCall& other : known->calls) {
    if (SameCall(other, bound)) return columns_[other.slot];
  }
  ExprPtr result = NewColumn(type);
  bound.slot = result->slot;
  known->calls.push_back(std::move(bound));
  CheckLength(scope.windows.size(), "windows", site_);
  CheckLength(known->calls.size(), "calls over one window", site_);
  return result;
}

// Sets the function and its arguments, and returns the type of its result.
Type Binder::ResolveWindowCall(const PgQuery__FuncCall& call, Scope& scope, WindowCall& bound) {
  const Name name = Name::Of(PG_LIST(call, funcname));
  std::vector<ExprPtr> args = ByPosition(name.name, BindArguments(call, scope));
  if (name.MayBeBuiltin() && IsAggregate(name.name)) {
    CheckAggregateForm(call, name.name, site_);
    bound.kind = Kind::kAggregate;
    bound.aggregate = ResolveAggregate(resolver_, name.name, std::move(args));
    bound.filter = BindFilter(call, scope);
    return bound.aggregate.type;
  }
  const WindowFunction* function = name.MayBeBuiltin() ? FindWindowFunction(name.name) : nullptr;
  if (function == nullptr) {
    std::vector<std::string> names;
    for (const WindowFunction& known : kWindowFunctions) names.emplace_back(known.name);
    site_.Fail(
        sqlstate::kWrongObjectType,
        fmt::format("OVER specified, but {} is not a window function nor an aggregate function", name.ToString()),
        Suggest(name.name, names, "put OVER directly after the aggregate's own parentheses"));
  }
  if (args.size() < function->least_args || args.size() > function->most_args) {
    site_.Fail(sqlstate::kUndefinedFunction,
               fmt::format("function {} does not take {} arguments", name.name, args.size()),
               fmt::format("it takes from {} to {}", function->least_args, function->most_args));
  }
  if (call.agg_filter != nullptr)
    site_.Refuse("FILTER on a window function that is not an aggregate", "filter in WHERE");

  bound.kind = function->kind;
  Type result = Type::Of(function->result);
  const bool takes_value = function->result == TypeId::kUnknown;
  if (function->most_args == 3) {
    if (args.size() < 2) args.push_back(MakeInt(1));
    if (args.size() < 3) args.push_back(MakeNull());
    result = resolver_.CommonType(name.name, {args[0], args[2]}).WithoutModifiers();
  } else if (takes_value) {
    result = Settle(args[0])->type.WithoutModifiers();
  }
  for (size_t i = 0; i < args.size(); ++i) {
    const Type type = takes_value && i != 1 ? result : Type::Of(TypeId::kInt4);
    bound.args.push_back(resolver_.Cast(args[i], type, CastContext::kImplicit));
  }
  return result;
}

// The window's keys, with those of the window that it builds on.
Windowing Binder::BindWindow(const PgQuery__WindowDef& window, Scope& scope) {
  const auto level = effort_.Enter();
  const Site site = At(window.location);
  Windowing windowing;
  if (*window.refname != '\0') {
    const size_t index = WindowIndex(scope.window_definitions, window.refname, site);
    const PgQuery__WindowDef& base = *scope.window_definitions[index]->window_def;
    const Override definitions(scope.window_definitions, scope.window_definitions.first(index));
    windowing = BindWindow(base, scope);
    if (window.n_partition_clause > 0 || (window.n_order_clause > 0 && !windowing.order.empty()) ||
        (base.frame_options & kFrameGiven) != 0) {
      site.Fail(kWindowingError,
                fmt::format("cannot override the PARTITION BY, ORDER BY or frame of window {}", base.name),
                fmt::format("write OVER {} without parentheses, or write the window out", base.name));
    }
  }
  for (const Node* node : PG_LIST(window, partition_clause)) {
    windowing.partition.push_back({Comparable(BindExpr(*node, scope), At(*node))});
  }
  for (const Node* node : PG_LIST(window, order_clause)) {
    windowing.order.push_back(BindSortKey(*node->sort_by, BindExpr(*node->sort_by->node, scope)));
  }
  return windowing;
}

WindowFrame Binder::BindFrame(const PgQuery__WindowDef& window, const std::vector<SortKey>& order, Scope& scope) {
  const auto has = [&](int bit) { return (window.frame_options & bit) != 0; };
  WindowFrame frame;
  if (has(kFrameRows)) frame.mode = WindowFrame::Mode::kRows;
  if (has(kFrameGroups)) frame.mode = WindowFrame::Mode::kGroups;
  if (has(kExcludeCurrentRow)) frame.exclusion = WindowFrame::Exclusion::kCurrentRow;
  if (has(kExcludeGroup)) frame.exclusion = WindowFrame::Exclusion::kGroup;
  if (has(kExcludeTies)) frame.exclusion = WindowFrame::Exclusion::kTies;
  if (has(kFrameGroups) && order.empty()) {
    At(window.location).Fail(kWindowingError, "GROUPS mode requires an ORDER BY clause", "add one to the window");
  }
  const auto bound = [&](int shift, const Node* offset) -> FrameBound {
    if (has(kStartCurrentRow << shift)) return {.kind = FrameBound::Kind::kCurrentRow};
    if (!has((kStartPreceding | kStartFollowing) << shift)) return {};
    return Blaming(At(*offset),
                   [&] { return BindFrameOffset(*offset, has(kStartPreceding << shift), order, frame.mode, scope); });
  };
  frame.start = bound(0, window.start_offset);
  frame.end = bound(1, window.end_offset);
  return frame;
}

FrameBound Binder::BindFrameOffset(const Node& node, bool preceding, const std::vector<SortKey>& order,
                                   WindowFrame::Mode mode, Scope& scope) {
  const Site site = At(node);
  if (mode != WindowFrame::Mode::kRange) {
    const std::optional<int64_t> count = BindCount(&node, scope, "a frame offset");
    if (!count) site.Fail(sqlstate::kNullNotAllowed, "a frame offset must not be null", "write UNBOUNDED for no bound");
    return {.kind = FrameBound::Kind::kOffset, .offset = preceding ? -*count : *count};
  }
  if (order.size() != 1) {
    site.Fail(kWindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column",
              "use ROWS or GROUPS");
  }
  // The edge is computed in a type that does not overflow or wrap around.
  ExprPtr position = order[0].value;
  const Type key = position->type;
  TypeId offset_type = TypeId::kInterval;
  if (key.IsInteger() || key.Is(TypeId::kNumeric)) {
    offset_type = key.IsInteger() ? TypeId::kInt8 : TypeId::kNumeric;
    position = resolver_.Cast(position, Type::Of(TypeId::kNumeric), CastContext::kImplicit);
  } else if (key.Is(TypeId::kFloat4) || key.Is(TypeId::kFloat8)) {
    offset_type = TypeId::kFloat8;
  } else if (!key.Is(TypeId::kDate) && !key.Is(TypeId::kTimestamp) && !key.Is(TypeId::kTimestampTz) &&
             !key.Is(TypeId::kInterval)) {
    site.Refuse(fmt::format("RANGE with an offset over type {}", key.Name()), "use ROWS or GROUPS");
  }
  const auto convert = [&](const ExprPtr& value) {
    return resolver_.Cast(value, Type::Of(offset_type), CastContext::kImplicit);
  };
  const ExprPtr offset = Fold(convert(BindConstantExpr(node, scope, "a frame offset")));
  if (!Fold(resolver_.Operator(">=", offset, convert(MakeLiteral("0"))))->constant.is_true()) {
    site.Fail("22013", "invalid preceding or following size in window function", "give zero or more");
  }
  const ExprPtr edge = resolver_.Operator(preceding != order[0].order.descending ? "-" : "+", position, offset);
  return {.kind = FrameBound::Kind::kOffset,
          .edge = edge,
          .position = resolver_.Cast(position, edge->type, CastContext::kImplicit)};
}

}  // namespace viewkeeper::sql
