#include "views/maintain/view_format.h"

#include <numeric>

namespace viewkeeper {

std::string UnplacedErrorsKey(SpaceId errors) {
  std::string key;
  AppendKey(Type::Of(TypeId::kInt8), Value::Int(errors), key);
  return key;
}

std::vector<uint32_t> StorageKey(const std::optional<std::vector<uint32_t>>& key, size_t column_count) {
  if (key) return *key;
  std::vector<uint32_t> all(column_count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace viewkeeper
