#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "views/value/key_codec.h"

namespace viewkeeper {

// A key, or the start of one, that sorts as the numbers do.
inline std::string NumberKey(std::initializer_list<int64_t> numbers) {
  std::string key;
  for (const int64_t number : numbers) AppendKey(Type::Of(TypeId::kInt8), Value::Int(number), key);
  return key;
}

}  // namespace viewkeeper
