#pragma once

#include <cstddef>

#include "views/base/error.h"

namespace viewkeeper {

inline constexpr std::string_view kOutOfMemory = "53200";

Error QueryTooLarge(size_t bytes_max);

// While it lives, an Arena that this thread would grow past `bytes_max` throws QueryTooLarge(). That bounds the values
// of one expression, between which nothing else looks at memory.
class ArenaLimit {
 public:
  explicit ArenaLimit(size_t bytes_max);
  ArenaLimit(const ArenaLimit&) = delete;
  ArenaLimit& operator=(const ArenaLimit&) = delete;
  ~ArenaLimit();

  // Throws if this thread could not keep so much in an Arena.
  static void Check(size_t bytes);

 private:
  size_t outer_;
};

}  // namespace viewkeeper
