#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

// The process's log, on standard error. Any thread may write to it.
namespace viewkeeper {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

// A service's lines start with the time; a short command's do not. Call it before other threads start.
void ConfigureLog(LogLevel least, bool with_time);

// Starts the calling thread's lines from now on.
void SetLogPrefix(std::string_view text);

void LogText(LogLevel level, std::string_view text);

template <typename... Args>
void Log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  LogText(level, fmt::format(format, std::forward<Args>(args)...));
}

// Replaces the line at the foot of a terminal; "" removes it. Writes nothing if standard error is not a terminal.
void ShowProgress(std::string_view text);

}  // namespace viewkeeper
