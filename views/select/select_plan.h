#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/engine/view_reader.h"
#include "views/plan/block.h"

namespace viewkeeper {

// What a SELECT can read: a reader's views, in its order, then tables whose rows are made on demand.
struct SelectCatalog {
  std::vector<ViewInfo> relations;
  size_t view_count = 0;

  bool IsView(uint32_t relation) const { return relation < view_count; }
};

// A condition on one column, against values that do not depend on its row.
struct ColumnTest {
  enum class Kind : uint8_t { kOneOf, kInArray, kIsNull, kAtLeast, kAtMost };

  Kind kind = Kind::kOneOf;
  uint32_t column = 0;
  ExprPtr own;                  // The column.
  std::vector<ExprPtr> values;  // One, but none for kIsNull and any number for kOneOf.
  ExprPtr conjunct;             // It implies the test. Unless the test is a bound, they are the same.
  SortOrder order;              // Of the column in the index that is pinned by it.

  bool is_bound() const { return kind == Kind::kAtLeast || kind == Kind::kAtMost; }
  bool is_equality() const { return kind == Kind::kOneOf && values.size() == 1; }
  bool has_one_value() const { return is_equality() || kind == Kind::kIsNull; }
};

// The stretches of a view's key or of one index that hold all rows wanted.
struct ViewPath {
  std::optional<uint32_t> index;
  Direction direction = Direction::kForward;
  std::vector<ColumnTest> pins;    // On its leading columns, in order.
  std::vector<ColumnTest> bounds;  // On the next.
  bool whole_key = false;          // The pins find one row for each combination of their values.
  bool gives_order = false;
};

// Where the rows of a step of kind kView come from.
struct ScanPlan {
  enum class Kind : uint8_t { kView, kTable, kSubplan };

  Kind kind = Kind::kView;
  uint32_t relation = 0;  // In the catalog, or among the subplans. Running that one fills the step's slots.
  std::string alias;
  ViewPath path;
  std::vector<ExprPtr> conditions;  // The step's, and those that the pins ensure.

  // It gives the same rows throughout the statement, so on being read again they are kept, by the columns of `lookup`.
  bool reusable = false;
  std::vector<ColumnTest> lookup;
};

struct Subplan {
  Block block;
  bool constant = false;  // As a subquery, it has one value throughout the statement.
};

struct ColumnOrigin {
  uint32_t relation = 0;
  uint32_t column = 0;
};

// Immutable, and safe to share between threads. Parameter $N is in slot N - 1.
struct SelectPlan {
  Block root;
  std::vector<Subplan> subplans;
  std::vector<ScanPlan> scans;  // By Step::relation.
  Slot slot_count = 0;
  Slot parameter_count = 0;
  std::vector<std::optional<ColumnOrigin>> origins;  // For each output that is a bare column.
  size_t parts = 0;                                  // Of its expressions, counted wherever they are used.
  bool reads_views = false;
  bool cheap = false;  // It reads at most one row, by key, and computes next to nothing.
};

// The sources of kind kTable in `query` are the catalog's relations. Throws at a limit.
SelectPlan PlanSelect(const SelectCatalog& catalog, const Query& query, Slot slot_count, Slot parameter_count);

// The lines that EXPLAIN gives.
std::vector<std::string> ExplainSelect(const SelectCatalog& catalog, const SelectPlan& plan);

}  // namespace viewkeeper
