#include "service/cli/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace viewkeeper {
namespace {

std::string Trimmed(std::string_view text) {
  std::string result(text);
  absl::StripAsciiWhitespace(&result);
  return result;
}

// A comma within braces belongs to a regular expression's {m,n}.
void SplitList(std::string_view text, std::vector<std::string>& items) {
  size_t start = 0;
  bool in_braces = false;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] == '{' || text[i] == '}')) in_braces = text[i] == '{';
    if (i < text.size() && (text[i] != ',' || in_braces)) continue;
    if (std::string item = Trimmed(text.substr(start, i - start)); !item.empty()) items.push_back(std::move(item));
    start = i + 1;
  }
}

Error Missing(const Setting& setting) {
  return MakeError(kUsageError, "--{} is needed", setting.name)
      .WithHint(fmt::format("pass --{} {}, or set `{}` in viewkeeper.toml or {}", setting.name, setting.value_name,
                            setting.name, setting.VariableName()));
}

}  // namespace

std::string Setting::VariableName() const {
  return "VIEWKEEPER_" + absl::AsciiStrToUpper(absl::StrReplaceAll(std::string(name), {{"-", "_"}}));
}

void Settings::Set(const Setting& setting, const std::vector<std::string>& items, const std::string& place,
                   bool split) {
  Given& given = given_[setting.name];
  given.place = place;
  if (setting.kind != Setting::Kind::kPairs) given.items.clear();
  for (const std::string& item : items) {
    if (setting.kind == Setting::Kind::kPairs && (item.find('=') == std::string::npos || item.starts_with('='))) {
      Refuse(setting, MakeError(kUsageError, "{} takes {}", setting.name, setting.value_name));
    }
    if (setting.kind == Setting::Kind::kList && split) {
      SplitList(item, given.items);
    } else {
      given.items.push_back(item);
    }
  }
}

void Settings::SetFromEnvironment(std::span<const Setting* const> known, const char* const* environment) {
  for (; *environment != nullptr; ++environment) {
    const auto [name, value] =
        std::pair<std::string, std::string>(absl::StrSplit(*environment, absl::MaxSplits('=', 1)));
    if (value.empty() || !name.starts_with("VIEWKEEPER_")) continue;
    for (const Setting* setting : known) {
      const std::string variable = setting->VariableName();
      if (setting->kind != Setting::Kind::kPairs) {
        if (name == variable) Set(*setting, {value}, name, true);
      } else if (name == variable) {
        Set(*setting, absl::StrSplit(value, absl::ByAnyChar("\r\n"), absl::SkipWhitespace()), name, false);
      } else if (name.starts_with(variable + "_")) {
        const std::string key =
            absl::AsciiStrToLower(absl::StrReplaceAll(name.substr(variable.size() + 1), {{"_", "."}}));
        Set(*setting, {fmt::format("{}={}", key, value)}, name, false);
      }
    }
  }
}

std::string Settings::Text(const Setting& setting) const {
  std::string text = OptionalText(setting);
  if (text.empty()) Throw(Missing(setting));
  return text;
}

std::string Settings::OptionalText(const Setting& setting) const {
  const std::vector<std::string> items = OptionalList(setting);
  return items.empty() ? std::string(setting.default_value) : items.back();
}

std::vector<std::string> Settings::List(const Setting& setting) const {
  std::vector<std::string> items = OptionalList(setting);
  if (items.empty()) Throw(Missing(setting));
  return items;
}

std::vector<std::string> Settings::OptionalList(const Setting& setting) const {
  const auto given = given_.find(setting.name);
  return given == given_.end() ? std::vector<std::string>() : given->second.items;
}

std::map<std::string, std::string> Settings::Pairs(const Setting& setting) const {
  std::map<std::string, std::string> pairs;
  for (const std::string& item : OptionalList(setting)) {
    const size_t equals = item.find('=');
    pairs[Trimmed(item.substr(0, equals))] = item.substr(equals + 1);
  }
  return pairs;
}

bool Settings::Switch(const Setting& setting) const {
  const std::string text = OptionalText(setting);
  bool is_on = false;
  if (!text.empty() && !absl::SimpleAtob(text, &is_on)) {
    Refuse(setting, MakeError(kUsageError, "{} cannot be \"{}\"", setting.name, text).WithHint("use true or false"));
  }
  return is_on;
}

size_t Settings::Choice(const Setting& setting, std::span<const std::string_view> choices) const {
  const std::string text = Text(setting);
  const auto choice = std::ranges::find(choices, absl::AsciiStrToLower(text));
  if (choice == choices.end()) {
    const std::vector<std::string> names(choices.begin(), choices.end());
    Refuse(setting, MakeError(kUsageError, "{} cannot be \"{}\"", setting.name, text)
                        .WithHint("use one of: " + absl::StrJoin(names, ", ")));
  }
  return static_cast<size_t>(choice - choices.begin());
}

uint64_t Settings::Bytes(const Setting& setting) const {
  constexpr std::array<std::string_view, 5> kPrefixes = {"", "k", "m", "g", "t"};
  constexpr double kBytesMax = 1e18;
  const std::string text = Text(setting);
  double number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  std::string unit = absl::AsciiStrToLower(Trimmed(end));
  if (unit.ends_with('b')) unit.pop_back();
  if (unit.size() == 2 && unit.back() == 'i') unit.pop_back();
  for (const std::string_view prefix : kPrefixes) {
    if (unit == prefix && number >= 0 && number <= kBytesMax) return static_cast<uint64_t>(number);
    number *= 1024;
  }
  Refuse(setting, MakeError(kUsageError, "\"{}\" is not a size", text).WithHint("write it as 256MiB or 2GiB"));
}

void Settings::Refuse(const Setting& setting, Error error) const {
  error.sqlstate = kUsageError;
  const auto given = given_.find(setting.name);
  Throw(std::move(error).At(given == given_.end() ? fmt::format("--{}", setting.name) : given->second.place));
}

}  // namespace viewkeeper
