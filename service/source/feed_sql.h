#pragma once

#include <string>
#include <vector>

#include "service/source/root_tree.h"

namespace viewkeeper {

// The SQL of one trigger-fed table. It names only keys: the other columns, and all types, are read from the database
// when the SQL runs, by the procedures of installation_sql.cc.

struct FeedTrigger {
  TableName table;
  std::string name;
};

// Creates the fed table, its functions and its triggers. Requires: the tables are locked.
std::string FeedSql(const RootTree& tree, const Feed& feed);
// Mends every row that differs, in short transactions, while others write.
std::string BackfillSql(const RootTree& tree, const Feed& feed);
// Those that FeedSql() creates.
std::vector<FeedTrigger> FeedTriggers(const Feed& feed);

// A fed table's comment is this and the root's dotted name.
inline constexpr std::string_view kFedTableMark = "Fed by viewkeeper's triggers, for the root ";

}  // namespace viewkeeper
