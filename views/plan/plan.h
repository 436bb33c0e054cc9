#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "views/catalog/catalog.h"
#include "views/plan/block.h"
#include "views/plan/table_layout.h"

namespace viewkeeper {

// The two bytes that start the store keys of one thing.
using SpaceId = uint16_t;

// Spaces that every store has. A plan numbers its own from kFirstPlannedSpace.
inline constexpr SpaceId kMetaSpace = 0;
inline constexpr SpaceId kUnplacedErrorSpace = 1;
inline constexpr SpaceId kParkedSpace = 2;
inline constexpr SpaceId kHandoverSpace = 3;
inline constexpr SpaceId kTimerSpace = 4;
inline constexpr SpaceId kRetentionSpace = 5;
inline constexpr SpaceId kExpiredKeySpace = 6;
inline constexpr SpaceId kFeedSpace = 11;
inline constexpr SpaceId kFeedSpillSpace = 12;
inline constexpr SpaceId kVersionSpace = 13;
inline constexpr SpaceId kVersionListSpace = 14;
inline constexpr SpaceId kVersionSpillSpace = 15;
inline constexpr SpaceId kFirstPlannedSpace = 16;

// Stored rows: a source table's, or the output of stages. Expressions "over a row" of it read column N in slot N.
struct RelationPlan {
  std::string name;
  std::vector<Field> columns;
  bool is_table = false;
  std::optional<std::vector<uint32_t>> key;    // Columns in which no two rows agree.
  std::optional<std::vector<uint32_t>> group;  // Columns that name the group in which a row is stored.
  SpaceId space = 0;
  uint8_t member = 0;   // Tables that share a space are told apart by this.
  SpaceId locator = 0;  // Finds a row's group from its key, where they differ.
  uint32_t id = 0;      // A table's number in stored keys, which outlasts changes of the schema.
};

// What an index and a summary have in common. The expressions are over a row.
struct Selection {
  RelationId relation = 0;
  SpaceId space = 0;
  std::vector<ExprPtr> key;
  std::vector<ExprPtr> filter;
  bool large_groups_only = false;  // Kept only for the rows of groups too large to read whole.
};

struct IndexPlan : Selection {
  std::vector<SortKey> order;
  bool with_expired = false;  // Also lists the rows that retention hides.
};

// How a summary adds and removes one call's values. The expressions read slots 0 and 1.
struct SumArithmetic {
  ExprPtr widen;     // An argument as a term of the sum. This one is over a row.
  ExprPtr add;       // sum, term
  ExprPtr subtract;  // sum, term
  ExprPtr finish;    // sum, count
};

// A Grouping's results for each key, kept up to date row by row.
struct SummaryPlan : Selection {
  Grouping grouping;
  std::vector<SumArithmetic> sums;  // For each call; empty unless it is a sum or an average.
};

// Maps a changed row of one scan to the stage keys that it can affect. The expressions are over that row.
struct TriggerPlan {
  enum class Target : uint8_t {
    kStageKey,    // `start` is the key.
    kHop,         // `start` finds, by `path`, the rows that were joined to it; trigger `next` takes those on.
    kEverything,  // No equality leads back.
  };

  RelationId relation = 0;
  std::vector<uint32_t> columns_read;
  std::vector<ExprPtr> filter;
  // A row for which one of these fails belongs to no key that can be named, and is an error of the whole view.
  std::vector<ExprPtr> found_by;
  std::vector<ExprPtr> joined_by;
  Target target = Target::kStageKey;
  std::vector<KeyPart> start;
  Path path;
  uint32_t next = 0;  // Always an earlier trigger.
};

// A query cut into independent parts by a key. When a part's inputs change, it is run again and compared.
struct StagePlan {
  uint32_t view = 0;
  RelationId output = 0;
  std::string group_prefix;  // Keeps apart the stages that share an output.
  std::vector<ExprPtr> key;  // Columns that the block reads the key from.
  Block block;
  std::vector<Block> subplans;
  Slot slot_count = 0;
  std::vector<TriggerPlan> triggers;
  uint32_t anchor = 0;  // The trigger whose relation's rows give every key. Unused if the key is empty.
  bool reads_clock = false;
  uint32_t id = 0;  // Owns its timers. No table or other stage of the store has ever had it.
};

struct ViewPlan {
  uint32_t catalog_view = 0;
  std::optional<std::vector<uint32_t>> key;
  bool key_not_null = false;  // Known only where the key is a table's.
  RelationId relation = 0;
  SpaceId rows = 0;  // By key. The relation's own space where its stage has the view's key.
  SpaceId errors = 0;
  std::vector<SpaceId> indexes;
  std::vector<uint32_t> upstream;  // The views that it reads, directly or not.
  std::map<Slot, std::string> slot_names;
};

// A foreign key along which a row leaves with the row that it refers to.
struct Reference {
  RelationId child = 0;
  RelationId parent = 0;
  std::vector<uint32_t> columns;  // The child's, in the order of the parent's key.
  Path children;                  // Finds them from the parent's key.
};

struct RetentionPlan {
  std::map<RelationId, ExprPtr> predicates;  // Over a row. They watch the clock.
  std::vector<Reference> references;
};

struct Plan {
  Catalog catalog;
  std::vector<TableLayout> tables;
  std::vector<RelationPlan> relations;  // The tables come first, in the same order.
  std::vector<IndexPlan> indexes;
  std::vector<SummaryPlan> summaries;
  std::vector<StagePlan> stages;  // Each after those whose output it reads.
  std::vector<ViewPlan> views;    // By name, but each after those it reads.
  RetentionPlan retention;
  SpaceId next_space = kFirstPlannedSpace;

  const View& ViewOf(const ViewPlan& view) const { return catalog.views[view.catalog_view]; }
  SpaceId NewSpace();  // Throws when they run out.
};

}  // namespace viewkeeper
