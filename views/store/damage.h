#pragma once

#include <string_view>

#include "views/base/error.h"

namespace viewkeeper {

inline Error DamageError(std::string_view path, std::string_view cause) {
  return MakeError(sqlstate::kCorruption, "the store in {} is damaged: {}", path, cause)
      .WithHint("restore the data folder from a copy, or delete it and read the topics again");
}

}  // namespace viewkeeper
