#pragma once

#include <string_view>
#include <vector>

#include "views/base/check.h"

namespace viewkeeper::fuzz {

// Gives any bytes to a parser or codec. A refusal may leave `run` as a Failure. A broken promise is a CHECK.
struct Target {
  // Defining one at namespace scope registers it. Its saved inputs are in inputs/NAME.txt.
  Target(std::string_view target_name, void (*body)(std::string_view input));

  std::string_view name;
  void (*run)(std::string_view input);
};

// Never empty.
std::vector<std::string_view> Split(std::string_view input, char separator);

bool MentionsAny(std::string_view input, std::initializer_list<std::string_view> lower_case_words);

// Checks that `text` is JSON in UTF-8.
void RequireJson(std::string_view text);

}  // namespace viewkeeper::fuzz
