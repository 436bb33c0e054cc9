#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "views/value/type.h"

namespace viewkeeper {

// What is kept of a source table. Column numbers are positions in `columns`.
struct TableLayout {
  std::string schema;
  std::string name;
  std::vector<std::string> partitions;  // "schema.name" of other tables whose events are this table's.
  std::vector<Field> columns;           // Those that some view reads, the key, and any asked for by keep-columns.
  std::vector<uint32_t> key;
  std::vector<uint32_t> group;  // Rows that agree in these columns are stored together. May be the key.

  std::string QualifiedName() const { return schema + "." + name; }
};

}  // namespace viewkeeper
