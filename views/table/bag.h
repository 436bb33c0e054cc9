#pragma once

#include <string>
#include <string_view>

#include "views/table/entry_format.h"
#include "views/table/group_space.h"

namespace viewkeeper {

// Counts copies of rows in a group's entries.
class BagWriter {
 public:
  // Adds or takes away one copy of what lies under `key`, and returns how many are left. The first copy's `row` stays.
  uint64_t Count(GroupSpace& space, Group& group, std::string_view key, std::string_view row, bool adding);

  // The same under the key `prefix | 16-byte hash of the row`.
  uint64_t CountByContent(GroupSpace& space, Group& group, std::string_view prefix, std::string_view row, bool adding);

 private:
  std::string key_;
  std::string value_;
};

}  // namespace viewkeeper
