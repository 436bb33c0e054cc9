#include "views/base/check.h"

#include <cstdio>
#include <cstdlib>

namespace viewkeeper {

void CheckFailed(const char* file, int line, const char* condition, std::string_view context) {
  fmt::print(stderr, "viewkeeper has a bug: {}:{}: {} is false: {}\n", file, line, condition, context);
  std::abort();
}

}  // namespace viewkeeper
