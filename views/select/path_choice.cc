#include "views/select/path_choice.h"

#include <algorithm>
#include <tuple>

#include "views/engine/read_path.h"
#include "views/expr/calls.h"
#include "views/plan/rewrite.h"

namespace viewkeeper {
namespace {

using Kind = ColumnTest::Kind;

// Types whose values compare with each other, and have the same keys, without conversion.
TypeId KeyFamily(const Type& type) {
  if (type.Element().IsInteger()) return TypeId::kInt8;
  if (type.id == TypeId::kFloat4) return TypeId::kFloat8;
  return type.id == TypeId::kVarchar ? TypeId::kText : type.id;
}

bool ShareKeys(const Type& left, const Type& right) {
  return KeyFamily(left) == KeyFamily(right) && left.is_array == right.is_array && left.id != TypeId::kRecord;
}

// The position of the source's column that `expr` is, casts that change nothing aside.
std::optional<uint32_t> ColumnOf(const Source& source, const Expr& expr) {
  if (expr.kind == Expr::Kind::kCall && expr.function->kernel == Unchanged && ShareKeys(expr.type, expr.args[0]->type))
    return ColumnOf(source, *expr.args[0]);
  for (uint32_t i = 0; expr.kind == Expr::Kind::kColumn && i < source.columns.size(); ++i) {
    if (source.columns[i]->slot == expr.slot) return i;
  }
  return std::nullopt;
}

bool SortsAsStored(const Expr& expr, const Expr& column) {
  const std::string_view used = CollationOf(expr.type);
  const std::string_view stored = CollationOf(column.type);
  return used == stored || (!IsIcuCollation(used) && !IsIcuCollation(stored));
}

std::string_view FunctionName(const Expr& expr) {
  return expr.kind == Expr::Kind::kCall ? std::string_view(expr.function->name) : std::string_view();
}

class TestFinder {
 public:
  explicit TestFinder(const Source& source) : source_(source), own_(SlotsOf(source)) {}

  std::optional<ColumnTest> Find(const Expr& test) const {
    const std::string_view name = FunctionName(test);
    const auto truth = [](bool value) { return MakeConstant(Type::Of(TypeId::kBool), Value::Bool(value)); };
    if (test.kind == Expr::Kind::kOr) return FindInAlternatives(test.args);
    if (test.kind == Expr::Kind::kColumn) return On(test, Kind::kOneOf, {truth(true)});
    if (name == "NOT") return On(*test.args[0], Kind::kOneOf, {truth(false)});
    if (name == "IS NULL") return On(*test.args[0], Kind::kIsNull, {});
    if (name == "= ANY") return On(*test.args[0], Kind::kInArray, {test.args[1]});
    if (name != "=" && name != "<" && name != "<=" && name != ">" && name != ">=") return std::nullopt;
    for (const size_t side : {0, 1}) {
      const Kind bound = (name[0] == '>') == (side == 0) ? Kind::kAtLeast : Kind::kAtMost;
      auto found = On(*test.args[side], name == "=" ? Kind::kOneOf : bound, {test.args[1 - side]});
      if (found && SortsAsStored(*test.args[0], *found->own)) return found;
    }
    return std::nullopt;
  }

 private:
  std::optional<ColumnTest> On(const Expr& own, Kind kind, std::vector<ExprPtr> values) const {
    const std::optional<uint32_t> column = ColumnOf(source_, own);
    if (!column || own.type.id == TypeId::kRecord) return std::nullopt;
    for (const ExprPtr& value : values) {
      const Type type = kind == Kind::kInArray ? value->type.Element() : value->type;
      if (!ShareKeys(own.type, type) || Overlap(FreeSlots(value), own_)) return std::nullopt;
    }
    return ColumnTest{kind, *column, source_.columns[*column], std::move(values)};
  }

  std::optional<ColumnTest> FindInAlternatives(const std::vector<ExprPtr>& alternatives) const {
    std::optional<ColumnTest> all = Find(*alternatives[0]);
    // (a, b) > (x, y) is bound as a > x OR (a = x AND b > y).
    if (all && all->is_bound() && alternatives.size() == 2 && alternatives[1]->kind == Expr::Kind::kAnd) {
      const std::optional<ColumnTest> tie = Find(*alternatives[1]->args[0]);
      const bool same = tie && tie->is_equality() && tie->column == all->column;
      return same && SameExpr(*tie->values[0], *all->values[0]) ? all : std::nullopt;
    }
    if (!all || all->kind != Kind::kOneOf) return std::nullopt;
    for (const ExprPtr& alternative : std::span(alternatives).subspan(1)) {
      const std::optional<ColumnTest> next = Find(*alternative);
      if (!next || next->kind != Kind::kOneOf || next->column != all->column) return std::nullopt;
      all->values.insert(all->values.end(), next->values.begin(), next->values.end());
    }
    return all;
  }

  const Source& source_;
  SlotSet own_;
};

// One with a single value, if there is one.
const ColumnTest* PinFor(const std::vector<ColumnTest>& tests, uint32_t column) {
  const ColumnTest* best = nullptr;
  for (const ColumnTest& test : tests) {
    if (test.column == column && !test.is_bound() && (best == nullptr || test.has_one_value())) best = &test;
  }
  return best;
}

ViewPath PathThrough(const ViewInfo& view, std::optional<uint32_t> index, const std::vector<ColumnTest>& tests,
                     const std::vector<IndexColumn>& order) {
  ViewPath path{.index = index};
  const std::vector<IndexColumn> columns = PathColumns(view, index);
  for (const IndexColumn& part : columns) {
    if (std::ranges::count(path.pins, part.column, &ColumnTest::column) > 0) continue;
    const ColumnTest* pin = PinFor(tests, part.column);
    if (pin == nullptr) {
      std::ranges::copy_if(tests, std::back_inserter(path.bounds),
                           [&](const ColumnTest& test) { return test.column == part.column; });
      break;
    }
    path.pins.emplace_back(*pin).order = part.order;
  }
  path.whole_key = !index && view.key && path.pins.size() == columns.size();
  RowRequest request{.order = order};
  for (const ColumnTest& test : tests) {
    if (test.has_one_value()) request.filters.push_back({test.column});
  }
  const std::optional<Direction> direction = order.empty() ? std::nullopt : DirectionFor(columns, request);
  path.gives_order = direction.has_value();
  path.direction = direction.value_or(Direction::kForward);
  return path;
}

}  // namespace

std::vector<ColumnTest> ColumnTestsOf(const Source& source, const std::vector<ExprPtr>& conjuncts) {
  const TestFinder finder(source);
  std::vector<ColumnTest> tests;
  for (const ExprPtr& conjunct : conjuncts) {
    if (auto test = finder.Find(*conjunct)) tests.emplace_back(std::move(*test)).conjunct = conjunct;
  }
  return tests;
}

std::vector<IndexColumn> OrderOnColumns(const Source& source, const std::vector<SortKey>& keys) {
  std::vector<IndexColumn> order;
  for (const SortKey& key : keys) {
    const std::optional<uint32_t> column = ColumnOf(source, *key.value);
    if (!column || !SortsAsStored(*key.value, *source.columns[*column])) return {};
    order.push_back({*column, key.order});
  }
  return order;
}

bool HasBothBounds(const ViewPath& path) {
  const auto has = [&](Kind kind) { return std::ranges::count(path.bounds, kind, &ColumnTest::kind) > 0; };
  return has(Kind::kAtLeast) && has(Kind::kAtMost);
}

ViewPath ChoosePath(const ViewInfo& view, const std::vector<ColumnTest>& tests, const std::vector<IndexColumn>& order,
                    bool limited) {
  const auto merit = [&](const ViewPath& path) {
    return std::tuple(path.whole_key, path.pins.size(), HasBothBounds(path), limited && path.gives_order,
                      !path.bounds.empty(), path.gives_order);
  };
  ViewPath best = PathThrough(view, std::nullopt, tests, order);
  for (uint32_t index = 0; index < view.indexes.size(); ++index) {
    ViewPath path = PathThrough(view, index, tests, order);
    if (merit(path) > merit(best)) best = std::move(path);
  }
  return best;
}

}  // namespace viewkeeper
