#pragma once

#include <fmt/core.h>

#include <string_view>

namespace viewkeeper {

[[noreturn]] void CheckFailed(const char* file, int line, const char* condition, std::string_view context);

}  // namespace viewkeeper

// For bugs only, and on in every build. No record, file or request may be able to trip one.
#define CHECK(condition, ...)                                                              \
  do {                                                                                     \
    if (!(condition)) [[unlikely]]                                                         \
      ::viewkeeper::CheckFailed(__FILE__, __LINE__, #condition, fmt::format(__VA_ARGS__)); \
  } while (false)
