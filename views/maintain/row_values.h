#pragma once

#include <string_view>
#include <vector>

#include "views/value/row_codec.h"

namespace viewkeeper {

inline bool IsPlaceholder(Value value) { return value.kind() == Value::Kind::kUnchanged; }

// They point into `row`.
inline std::vector<Value> ValuesOf(std::string_view row) {
  std::vector<Value> values;
  DecodeRow(row, values);
  return values;
}

}  // namespace viewkeeper
