#pragma once

#include <map>

#include "views/catalog/query.h"
#include "views/expr/resolve.h"

namespace viewkeeper {

// Turns a join on `id = ANY (ids)` into equalities with a bridge: the distinct pairs of an array and one of its
// elements. Each side can then be looked up from the other.
class ArrayJoins {
 public:
  ArrayJoins(const Conventions& conventions, Slot next_slot) : resolver_(conventions), next_slot_(next_slot) {}

  // Arrays are bridged only if they come from a stored relation that has been added.
  void AddRelation(const Source& source);
  // Leaves nested queries alone.
  void Bridge(Query& query);

  Slot next_slot() const { return next_slot_; }

 private:
  Source WithNewSlots(Source source, std::map<Slot, ExprPtr>& renamed);
  std::optional<Source> MakeBridge(const ExprPtr& array);
  void BridgeLeftJoin(Source& joined, Source bridge, std::vector<ExprPtr> equalities);

  Resolver resolver_;
  Slot next_slot_;
  std::map<Slot, Source> relations_;  // By the slot of their first column.
};

}  // namespace viewkeeper
