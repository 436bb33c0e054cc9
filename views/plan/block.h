#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "views/catalog/query.h"

namespace viewkeeper {

using RelationId = uint32_t;

// A way to reach a relation's rows.
struct Path {
  enum class Kind : uint8_t { kAll, kKey, kGroup, kIndex };

  Kind kind = Kind::kAll;
  uint32_t index = 0;
};

struct KeyPart {
  ExprPtr value;
  bool null_matches = false;  // Only stage keys may be NULL; in a join, NULL finds nothing.
};

struct Block;

// One source in a nest of loops.
struct Step {
  static constexpr Slot kUnread = UINT32_MAX;

  Source::Kind kind = Source::Kind::kTable;  // kTable stands for any stored relation.
  uint32_t relation = 0;
  Path path;
  std::vector<KeyPart> key;
  std::vector<Block> blocks;
  std::vector<std::shared_ptr<const SetFunction>> functions;
  bool ordinality = false;
  bool distinct = false;
  std::vector<Slot> slots;  // Where each column goes, or kUnread. Unread columns at the end are left off.

  bool left_join = false;
  std::vector<ExprPtr> gate;    // Must hold for any row to match, and reads none of them.
  std::vector<ExprPtr> match;   // Decides which rows match.
  std::vector<ExprPtr> filter;  // Applied after a left join has added its row of NULLs.
};

// A way to the result of a block with one step that does not read all of the step's rows.
struct Shortcut {
  enum class Kind : uint8_t { kSummary, kOrderedIndex };

  Kind kind = Kind::kSummary;
  uint32_t id = 0;
  std::vector<KeyPart> key;
  bool large_groups_only = false;  // It exists only if the group that the step looks up is large.
};

// A Query, ready to run: its sources are ordered, and each has its path and its share of the conditions.
struct Block {
  std::vector<ExprPtr> gate;  // Conditions that read no source.
  std::vector<Step> steps;
  std::optional<Grouping> grouping;
  std::optional<Windowing> windowing;
  std::optional<Pick> pick;
  bool one_partition = false;  // The lookups fix every key of the grouping, windowing or pick.
  std::vector<Slot> carried;   // What must be kept of each row while rows are sorted.
  std::optional<Shortcut> shortcut;
  std::vector<ExprPtr> having;
  std::vector<ExprPtr> outputs;
};

}  // namespace viewkeeper
