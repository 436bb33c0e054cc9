#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/source/source_tables.h"

namespace viewkeeper {

inline const TableName kHeartbeatTable{"public", "viewkeeper_heartbeat"};
inline constexpr std::string_view kFedSuffix = "_cdc";

// A table whose rows say which root row they belong to.
struct RootedTable {
  TableName name;
  Names key;
  Names root_columns;  // One for each column of the root's key.
};

// A table that lacks the root's id, and its trigger-fed copy that has it.
struct Feed {
  TableName child;
  RootedTable fed;
  Names link;  // The child's foreign key towards the root.

  // The parent, or the parent's own fed table: where the root's id is looked up.
  TableName holder;
  Names holder_link;  // What `link` refers to.
  bool needs_holder_index = false;

  // The fed table's columns that the child lacks, and the holder's columns that they copy. Empty if the child's foreign
  // key happens to hold the root's whole id.
  Names added;
  Names holder_added;
};

// The tables below a root, such as orders, by their shortest paths of foreign keys.
struct RootTree {
  TableName root;
  std::vector<RootedTable> routed;  // The root, its children and the fed tables: these share a topic.
  std::vector<Feed> feeds;          // Each after the one that feeds its holder.
  std::vector<TableName> others;    // Also captured, each to a topic of its own.
  std::vector<std::string> notes;   // Tables that were left out, and why.

  // Of the schema that holds the triggers' code, the publication, the slot and the connector.
  std::string InstallationName() const;
  // Of the trigger on each routed table that announces its truncates.
  std::string AnnouncerName() const;
  std::vector<TableName> Published() const;
};

struct TreeChoice {
  std::string root;
  Names include;          // Captured besides the tree and the tables that it refers to.
  Names exclude;          // Left out, with all that reaches the root only through them.
  bool only_fed = false;  // Leaves out the tables whose fed table does not exist, as an earlier choice must have.
};

// Throws a Failure if a table is unknown or cannot be fed.
RootTree PlanRootTree(const SourceTables& tables, const TreeChoice& choice);

// `base` and `suffix` within PostgreSQL's 63 bytes. A long base is cut, and told from others by a hash.
std::string FitName(const std::string& base, std::string_view suffix);

}  // namespace viewkeeper
