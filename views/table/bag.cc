#include "views/table/bag.h"

#include <xxhash.h>

namespace viewkeeper {

uint64_t BagWriter::Count(GroupSpace& space, Group& group, std::string_view key, std::string_view row, bool adding) {
  const std::optional<std::string_view> found = group.Find(key);
  if (!found && !adding) Throw(sqlstate::kCorruption, "a derived row that should be stored is missing");
  BagEntry entry = found ? BagEntry::Read(*found) : BagEntry{.row = row};
  entry.copies = adding ? entry.copies + 1 : entry.copies - 1;
  if (entry.copies == 0) {
    space.Erase(group, key);
  } else {
    value_.clear();
    entry.Append(value_);
    space.Put(group, key, value_);
  }
  return entry.copies;
}

uint64_t BagWriter::CountByContent(GroupSpace& space, Group& group, std::string_view prefix, std::string_view row,
                                   bool adding) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(row.data(), row.size()));
  key_.assign(prefix).append(std::begin(hash.digest), std::end(hash.digest));
  return Count(space, group, key_, row, adding);
}

}  // namespace viewkeeper
