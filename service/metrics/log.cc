#include "service/metrics/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <mutex>

namespace viewkeeper {
namespace {

constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};

struct Console {
  std::mutex mutex;
  spdlog::logger logger{"", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  bool is_terminal = isatty(STDERR_FILENO) == 1;
  bool shows_progress = false;

  void EraseProgress() {
    if (std::exchange(shows_progress, false)) std::fputs("\r\x1b[K", stderr);
  }
};

thread_local std::string prefix;

Console& TheConsole() {
  static Console console;
  return console;
}

}  // namespace

void ConfigureLog(LogLevel least, bool with_time) {
  spdlog::logger& logger = TheConsole().logger;
  logger.set_level(kLevels[static_cast<size_t>(least)]);
  logger.set_pattern(with_time ? "%Y-%m-%dT%H:%M:%S.%eZ %l: %v" : "%l: %v", spdlog::pattern_time_type::utc);
}

void SetLogPrefix(std::string_view text) { prefix = text; }

void LogText(LogLevel level, std::string_view text) {
  Console& console = TheConsole();
  const spdlog::level::level_enum severity = kLevels[static_cast<size_t>(level)];
  if (!console.logger.should_log(severity)) return;
  const std::lock_guard lock(console.mutex);
  console.EraseProgress();
  console.logger.log(severity, "{}{}", prefix, text);
}

void ShowProgress(std::string_view text) {
  Console& console = TheConsole();
  if (!console.is_terminal) return;
  const std::lock_guard lock(console.mutex);
  console.EraseProgress();
  std::fwrite(text.data(), 1, text.size(), stderr);
  console.shows_progress = !text.empty();
}

}  // namespace viewkeeper
