#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "service/source/postgres.h"
#include "views/engine/schema.h"

namespace viewkeeper {

// Reads tables that are stored together, such as orders and their children, as one stream in the order of their groups.
// The engine then writes each group and computes each view row once, and not once for each table.
class FamilyQuery {
 public:
  // Every stored table is in one. Single tables come first, since the others tend to refer to them.
  static std::vector<FamilyQuery> AllOf(const Schema& schema);

  const std::vector<uint32_t>& tables() const { return tables_; }

  // From the group that `place` names on, or from the start if it is empty.
  std::string Sql(std::string_view place) const;

  // Decodes one row of the result, and returns its table. The values may point into `fields`. Throws a Failure.
  uint32_t Read(Postgres::BinaryRow fields, Arena& arena, std::vector<Value>& row) const;
  std::string PlaceOf(uint32_t table, RowView row) const;

 private:
  FamilyQuery(Schema schema, std::vector<uint32_t> tables);

  std::string BranchSql(size_t member) const;

  Schema schema_;
  std::vector<uint32_t> tables_;
  // The tables share the result's columns, each of which has one type. A row's first field is its place in tables_.
  std::vector<std::string> slot_types_;
  std::vector<std::vector<size_t>> slots_;  // By member and column.
};

}  // namespace viewkeeper
