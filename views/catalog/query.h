#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "views/expr/aggregate.h"
#include "views/expr/expression.h"
#include "views/value/key_codec.h"

namespace viewkeeper {

struct SetFunction;
using QueryPtr = std::shared_ptr<const Query>;

// One item of a FROM list. It may refer to the slots of earlier items and of enclosing queries.
struct Source {
  enum class Kind : uint8_t {
    kTable,      // Catalog::tables[relation].
    kView,       // Catalog::views[relation], which was declared earlier.
    kQueries,    // The rows of all `queries`: one for a subquery, more for UNION ALL.
    kFunction,   // The rows of `functions` side by side, the shorter padded with NULLs, then any ordinality.
    kRecursive,  // The rows of queries[0], then those of queries[1] over the rows last added, until none are.
    kWorkTable,  // Within queries[1] of the kRecursive source with the same `relation`: the rows last added.
  };

  Kind kind = Kind::kTable;
  uint32_t relation = 0;
  std::vector<QueryPtr> queries;
  std::vector<ExprPtr> columns;  // A kColumn for each column of the relation or output of the queries.
  std::string alias;
  std::vector<std::shared_ptr<const SetFunction>> functions;
  bool ordinality = false;
  bool distinct = false;  // A kRecursive source drops rows that it has already returned.

  // A left join keeps each row of the items before it, with NULL columns where no row meets all of `on`.
  bool left_join = false;
  std::vector<ExprPtr> on;
};

struct SortKey {
  ExprPtr value;
  SortOrder order;
};

struct GroupKey {
  ExprPtr value;
  Slot slot = 0;           // Holds the key after grouping.
  bool dependent = false;  // Not in GROUP BY, but determined by a primary key that is.
};

struct AggregateCall {
  Aggregate aggregate;
  bool distinct = false;
  ExprPtr filter;  // May be null.
  std::vector<SortKey> order;
  Slot slot = 0;  // Holds the result.
};

// GROUP BY, or DISTINCT. With no keys there is one group even if there are no rows.
// Afterwards only its own slots, and those of enclosing queries, may be read.
struct Grouping {
  std::vector<GroupKey> keys;
  std::vector<AggregateCall> calls;
};

// Sorts each partition and keeps a stretch of it. DISTINCT ON keeps one row of each; ORDER BY and LIMIT have a single
// partition. Partitions come out in the order of their keys.
struct Pick {
  std::vector<SortKey> partition;
  std::vector<SortKey> order;
  int64_t offset = 0;
  std::optional<int64_t> limit;
};

struct FrameBound {
  enum class Kind : uint8_t { kUnbounded, kCurrentRow, kOffset };

  Kind kind = Kind::kUnbounded;
  int64_t offset = 0;  // ROWS and GROUPS: negative for PRECEDING.
  // RANGE: the ordering value of a row at the bound, such as `at - interval '1 day'`, computed from the current row,
  // and the ordering value itself converted to the same type.
  ExprPtr edge;
  ExprPtr position;
};

struct WindowFrame {
  enum class Mode : uint8_t { kRange, kRows, kGroups };
  enum class Exclusion : uint8_t { kNone, kCurrentRow, kGroup, kTies };

  Mode mode = Mode::kRange;
  FrameBound start;
  FrameBound end{.kind = FrameBound::Kind::kCurrentRow};
  Exclusion exclusion = Exclusion::kNone;
};

struct WindowCall {
  enum class Kind : uint8_t {
    kRowNumber,
    kRank,
    kDenseRank,
    kPercentRank,
    kCumeDist,
    kNtile,  // args = buckets.
    kLag,    // args = value, offset, default: always all three, as for kLead.
    kLead,
    kFirstValue,  // args = value, as for kLastValue.
    kLastValue,
    kNthValue,  // args = value, n.
    kAggregate,
  };

  Kind kind = Kind::kRowNumber;
  std::vector<ExprPtr> args;
  Aggregate aggregate;
  ExprPtr filter;  // Of the aggregate. May be null.
  WindowFrame frame;
  Slot slot = 0;  // Holds the result.
};

// The window functions that share a PARTITION BY and an ORDER BY. Earlier slots stay readable.
struct Windowing {
  std::vector<SortKey> partition;
  std::vector<SortKey> order;
  std::vector<WindowCall> calls;
  std::optional<int64_t> rows_needed;  // Set in planning: `having` drops the rows whose first call, a rank, is higher.
};

// A bound SELECT, evaluated in the order of its members. It has at most one of `grouping`, `windowing` and `pick`: the
// binder nests queries where SQL asks for more, and lowers the rest of SQL to these few forms. No slot is set in two
// places, so a query that is used twice is bound twice.
struct Query {
  std::vector<Source> sources;  // Joined left to right. None gives one empty row.
  std::vector<ExprPtr> where;   // Conjuncts.
  std::optional<Grouping> grouping;
  std::optional<Windowing> windowing;
  std::optional<Pick> pick;
  std::vector<ExprPtr> having;  // Conjuncts over what the grouping, windowing or pick gives.
  std::vector<ExprPtr> outputs;
};

}  // namespace viewkeeper
