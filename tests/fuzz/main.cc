// libFuzzer's entry points. It passes over flags that start with two dashes, so --target=NAME and
// --cpu-seconds=N are ours.

#include <sanitizer/lsan_interface.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <map>
#include <optional>

#include "service/metrics/log.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/token_mutator.h"
#include "views/base/error.h"
#include "views/value/json.h"
#include "views/value/text.h"

namespace viewkeeper::fuzz {
namespace {

std::map<std::string_view, const Target*>& Targets() {
  static std::map<std::string_view, const Target*> targets;
  return targets;
}

const Target* chosen = nullptr;

// libFuzzer's own limits are of wall time, which says little on a busy machine.
constexpr time_t kInputCpuSecondsMax = 60;
std::optional<clock_t> run_cpu_seconds;

void AbortUnlessCalledAgainInTime() {
  static const timer_t timer = [] {
    sigevent event{.sigev_signo = SIGABRT, .sigev_notify = SIGEV_SIGNAL};
    timer_t made{};
    CHECK(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &made) == 0, "no timer can be made");
    return made;
  }();
  const itimerspec when{.it_value = {.tv_sec = kInputCpuSecondsMax}};
  timer_settime(timer, 0, &when, nullptr);
}

// Leaks are looked for once. libFuzzer would search the heap after each input that another thread finishes.
void ExitIfTimeIsUp() {
  static uint64_t inputs = 0;
  ++inputs;
  if (!run_cpu_seconds || std::clock() / CLOCKS_PER_SEC < *run_cpu_seconds) return;
  __lsan_do_leak_check();
  fmt::print(stderr, "Done with {} inputs\n", inputs);
  std::_Exit(0);
}

}  // namespace

Target::Target(std::string_view target_name, void (*body)(std::string_view)) : name(target_name), run(body) {
  Targets()[name] = this;
}

std::vector<std::string_view> Split(std::string_view input, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = input.find(separator)) != std::string_view::npos; input.remove_prefix(end + 1))
    parts.push_back(input.substr(0, end));
  parts.push_back(input);
  return parts;
}

bool MentionsAny(std::string_view input, std::initializer_list<std::string_view> lower_case_words) {
  const std::string text = AsciiLower(input);
  return std::ranges::any_of(lower_case_words, [&](auto word) { return text.find(word) != std::string::npos; });
}

void RequireJson(std::string_view text) {
  const Status status = Catch([&] {
    CheckEncoding(text);
    CheckJson(text);
  });
  // A document at the limit of depth passes it once it is a row's member.
  CHECK(status.ok() || status.error().sqlstate.starts_with("54"), "{}: {}", status.error().message, text);
}

}  // namespace viewkeeper::fuzz

using namespace viewkeeper::fuzz;

// Without a target, it lists them.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  for (std::string_view argument : std::span(*argv, static_cast<size_t>(*argc))) {
    if (viewkeeper::Consume(argument, "--target=")) chosen = Targets().at(argument);
    if (viewkeeper::Consume(argument, "--cpu-seconds=")) run_cpu_seconds = std::stol(std::string(argument));
  }
  viewkeeper::ConfigureLog(viewkeeper::LogLevel::kError, false);
  if (chosen != nullptr) return 0;
  for (const auto& [name, target] : Targets()) fmt::print("{}\n", name);
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  AbortUnlessCalledAgainInTime();
  LearnTokens(input);
  std::ignore = viewkeeper::Catch([&] { chosen->run(input); });
  ExitIfTimeIsUp();
  return 0;
}
