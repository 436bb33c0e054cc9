#include "views/maintain/view_format.h"

#include <numeric>

#include "views/maintain/number_key.h"

namespace viewkeeper {

std::string UnplacedErrorsKey(SpaceId errors) { return NumberKey({errors}); }

std::vector<uint32_t> StorageKey(const std::optional<std::vector<uint32_t>>& key, size_t column_count) {
  if (key) return *key;
  std::vector<uint32_t> all(column_count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace viewkeeper
