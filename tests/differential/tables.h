#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/differential/dice.h"

namespace viewkeeper::differential {

// A family of types that mix freely in SQL.
struct Kind {
  char letter;
  const char* column;  // Every table has one column of each kind.
  std::vector<const char*> types;
  std::vector<const char*> samples;
  // Set if equal values can be written differently, as 1.0 and 1.00 are, so that PostgreSQL may show either after
  // grouping them. Rewrites `$^` to one spelling.
  const char* respell = nullptr;
};

const std::vector<Kind>& Kinds();
const Kind& KindOf(char letter);

// The value of `qty` on which the expressions that can fail do.
inline constexpr const char* kPoison = "13";

// The columns that come before those of the kinds. `padding` is stored but never read, and makes groups large.
enum FixedColumn : uint8_t { kId, kCode, kParent, kPeer, kPadding, kQty };

struct ColumnSpec {
  std::string name;
  char kind;
  std::string type;
  bool not_null;
};

struct TableSpec {
  std::string name;
  std::vector<ColumnSpec> columns;
  std::vector<size_t> key;
  size_t parent = 0;  // The table whose `id` the `parent` column holds. The first table is its own parent.
  size_t peer = 0;
  std::optional<std::string> foreign_key;  // What follows REFERENCES, if `parent` is declared as one.
};

using Tables = std::vector<TableSpec>;

// carriers, orders, volumes and scans. If `plain`, each has the key `id` and is the child of the one before.
Tables RandomTables(Dice& dice, bool plain);

std::string TablesSql(const Tables& tables);
// Kept from PostgreSQL, since a store also sees children without their parents.
std::string ForeignKeysSql(const Tables& tables);

std::string Quoted(const std::optional<std::string>& text);

}  // namespace viewkeeper::differential
