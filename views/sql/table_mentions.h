#pragma once

#include <string>
#include <vector>

#include "views/base/error.h"

namespace viewkeeper {

// A name in a FROM clause that is not a common table expression's.
struct TableMention {
  size_t offset = 0;   // In bytes, of the name's first character.
  std::string schema;  // Empty unless it is written.
  std::string name;
  std::string alias;  // Empty unless it is written.
};

// In the order of the text, which is one SELECT.
Result<std::vector<TableMention>> FindTableMentions(const std::string& select);

}  // namespace viewkeeper
