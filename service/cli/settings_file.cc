#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>

#include "service/cli/settings.h"
#include "views/sql/diagnostics.h"

namespace viewkeeper {
namespace {

std::string PlaceOf(const std::string& path, const toml::source_region& region) {
  return fmt::format("{}:{}:{}", path, region.begin.line, region.begin.column);
}

[[noreturn]] void ThrowWrongForm(const Setting& setting, std::string place) {
  constexpr std::array kForms = {"a string", "true or false", "a string or an array of strings", "a table"};
  Throw(MakeError(kUsageError, "{} must be {}", setting.name, kForms[static_cast<size_t>(setting.kind)])
            .At(std::move(place)));
}

std::optional<std::string> ScalarText(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  return std::nullopt;
}

// TOML reads the key sasl.username as a table within a table. Says whether every value has a fit form.
bool AddItems(const Setting& setting, const toml::node& node, const std::string& key, std::vector<std::string>& items) {
  if (const std::optional<std::string> text = ScalarText(node)) {
    items.push_back(key.empty() ? *text : fmt::format("{}={}", key, *text));
    return true;
  }
  bool fits = false;
  if (const toml::table* table = node.as_table(); table != nullptr && setting.kind == Setting::Kind::kPairs) {
    fits = true;
    for (const auto& [name, value] : *table) {
      fits &= AddItems(setting, value, fmt::format("{}{}{}", key, key.empty() ? "" : ".", name.str()), items);
    }
  } else if (const toml::array* array = node.as_array(); array != nullptr && key.empty()) {
    fits = setting.kind == Setting::Kind::kList || setting.kind == Setting::Kind::kPairs;
    for (const toml::node& element : *array) fits &= AddItems(setting, element, key, items);
  }
  return fits;
}

const Setting* FindSetting(std::span<const Setting* const> known, std::string_view key, std::string place) {
  std::string name(key);
  std::ranges::replace(name, '_', '-');
  std::vector<std::string> names;
  for (const Setting* setting : known) {
    if (setting->name == name) return setting;
    names.emplace_back(setting->name);
  }
  Throw(MakeError(kUsageError, "there is no setting {}", key)
            .WithHint(sql::Suggest(name, names, "the keys are the flags that `viewkeeper COMMAND --help` lists"))
            .At(std::move(place)));
}

}  // namespace

void Settings::SetFromFile(std::span<const Setting* const> known, const std::string& path, std::string_view text) {
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    // The rest of the description quotes the file, which may hold a password.
    const std::string_view description = error.description();
    Throw(
        MakeError(kUsageError, "{}", description.substr(0, std::min(description.find(", saw"), description.find('\''))))
            .WithHint("the file is TOML, so text goes in quotes: store = \"sqlite\"")
            .At(PlaceOf(path, error.source())));
  }
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  for (const auto& [key, node] : table) {
    const std::string place = PlaceOf(path, key.source());
    const Setting& setting = *FindSetting(known, key.str(), place);
    std::vector<std::string> items;
    if (!AddItems(setting, node, "", items)) ThrowWrongForm(setting, place);
    if (setting.is_path) {
      for (std::string& item : items)
        item = item.empty() || item.find("://") != std::string::npos ? item : (folder / item).string();
    }
    Set(setting, items, place, !setting.is_path && node.is_string());
  }
}

}  // namespace viewkeeper
