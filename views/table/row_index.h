#pragma once

#include <string>

#include "views/table/bag.h"
#include "views/table/table_rows.h"

namespace viewkeeper {

// Finds a relation's rows by other values: a group for each key, with an entry for each row.
//
//   of a table:  sort key | primary key              -> varint size of the primary key | the row's group, if it differs
//   of a stage:  sort key | stage key | hash of row  -> BagEntry
//
// A row whose key cannot be computed is left out. The triggers that rely on the index count it as an error.
class RowIndex : public RowListener {
 public:
  RowIndex(GroupCache& cache, const IndexPlan& plan, Relation& relation, const Conventions& conventions);

  // As Relation::ScanGroup(), over the rows that have `key`.
  bool Scan(std::string_view key, std::string_view from,
            absl::FunctionRef<bool(const RowRef&, std::string_view)> visit);

  // Names the groups of the first `limit` rows that Scan() would visit, as GroupSpace::Expect() does, if there are
  // many.
  void ExpectRows(std::string_view key, std::string_view from, size_t limit);

  void OnChange(const RowImage* before, const RowImage* after) override;

 private:
  void Count(const RowImage& row, bool adding);

  const IndexPlan& plan_;
  GroupSpace& space_;
  TableRows* table_;  // Null for a stage's rows.
  RowEvaluator evaluate_;
  BagWriter bag_;
  std::string key_;
  std::string entry_key_;
  std::string value_;
};

}  // namespace viewkeeper
