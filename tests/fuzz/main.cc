// libFuzzer's entry points. It passes over flags that start with two dashes, so --target=NAME is ours.

#include <algorithm>
#include <cstdlib>
#include <map>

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
  }
  viewkeeper::ConfigureLog(viewkeeper::LogLevel::kError, false);
  if (chosen != nullptr) return 0;
  for (const auto& [name, target] : Targets()) fmt::print("{}\n", name);
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  LearnTokens(input);
  std::ignore = viewkeeper::Catch([&] { chosen->run(input); });
  return 0;
}
