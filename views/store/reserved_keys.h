#pragma once

#include <string_view>

#include "views/base/check.h"
#include "views/store/store.h"

namespace viewkeeper {

// Keys from here on are the store's own.
inline constexpr std::string_view kReservedKeys = "\xff";

inline void CheckNotReserved(std::string_view key) {
  CHECK(!key.empty() && key[0] != kReservedKeys[0], "a store was given an empty or reserved key");
}

// The range without reserved keys. Its end is never empty, nor below its begin.
inline KeyRange WithoutReserved(KeyRange range) {
  if (range.end.empty() || range.end > kReservedKeys) range.end = kReservedKeys;
  if (range.begin > range.end) range.begin = range.end;
  return range;
}

}  // namespace viewkeeper
