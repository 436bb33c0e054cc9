#include "views/store/store.h"

namespace viewkeeper {

Status StoreReader::GetMany(std::span<const std::string_view> keys, ValueVisitor visit) {
  return Catch([&] {
    std::string value;
    for (size_t i = 0; i < keys.size(); ++i) {
      const bool exists = Get(keys[i], value).OrThrow();
      if (!visit(i, exists ? std::optional<std::string_view>(value) : std::nullopt)) return;
    }
  });
}

}  // namespace viewkeeper
