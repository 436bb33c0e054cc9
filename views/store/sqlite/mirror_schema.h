#pragma once

#include <string>
#include <vector>

#include "views/store/sqlite/mirror_column.h"
#include "views/store/store.h"

namespace viewkeeper {

// SQL whose parameters take, in order, the `written` columns of the new row and the `matched` columns of the old one.
struct MirrorWrite {
  std::string sql;  // Empty if there is nothing to write.
  std::vector<MirrorColumn> written;
  std::vector<MirrorColumn> matched;
};

// The SQL that creates and maintains one view's table.
struct MirrorSchema {
  struct Index {
    std::string name;  // Unless an index of an earlier table still has it.
    bool is_unique = false;
    std::string columns;
  };

  std::string name;
  std::string create;
  std::vector<Index> indexes;
  MirrorWrite insert;
  MirrorWrite remove;
  MirrorWrite update;
  // SQLite rewrites each index on a column that is set, changed or not. This update sets none of `indexed`.
  MirrorWrite update_unindexed;
  std::vector<uint32_t> indexed;  // Positions in the view's rows.
};

std::string SqliteName(std::string_view name);
// The name of a view's table.
std::string MirrorName(const std::string& view, bool is_next);

// Throws a Failure for names that SQLite cannot tell apart or that are reserved.
std::vector<MirrorSchema> DesignMirror(const std::vector<MirrorTable>& tables);

}  // namespace viewkeeper
