#pragma once

#include <string>
#include <vector>

#include "views/engine/change_state.h"
#include "views/table/database.h"

namespace viewkeeper {

// Goes through tables in small steps, between which anything may change or the process may end. A key that stays in its
// group throughout is met once. Tables that share their groups are gone through together, an order at a time.
class TableWalk {
 public:
  struct Key {
    uint32_t table = 0;
    std::string key;
    std::string group;  // Empty for a deleted row.
  };

  TableWalk(Database& database, const std::vector<uint32_t>& tables, bool with_deleted, const MemoryBudget& budget);

  uint32_t legs() const { return static_cast<uint32_t>(legs_.size()); }
  // The keys from `place` on, which it moves past them. Requires: place.leg < legs().
  std::vector<Key> Step(WalkPlace& place);

 private:
  struct Leg {
    std::vector<uint32_t> tables;
    bool is_of_deleted = false;
  };

  // Says whether it got to the group's end.
  bool Collect(Group& group, WalkPlace& place, std::vector<Key>& keys, size_t& bytes);

  Database& database_;
  std::vector<Leg> legs_;
  size_t bytes_max_;
  size_t groups_max_;
};

}  // namespace viewkeeper
