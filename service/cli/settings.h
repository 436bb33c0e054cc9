#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"

namespace viewkeeper {

// In place of an SQLSTATE, for the errors that make the exit status 2.
inline constexpr std::string_view kUsageError = "usage";

// One declaration gives the flag --some-name, the key some-name in viewkeeper.toml, and VIEWKEEPER_SOME_NAME.
struct Setting {
  enum class Kind : uint8_t {
    kText,
    kSwitch,
    kList,   // Repeated, or separated by commas.
    kPairs,  // KEY=VALUE, repeated. The values may be secrets, so no message shows them.
  };

  std::string_view name;
  std::string_view value_name;
  std::string_view help;
  std::string_view default_value;
  Kind kind = Kind::kText;
  bool is_path = false;  // In a settings file, it is relative to the file's folder.

  std::string VariableName() const;
};

// The values in force. Each replaces what was set before it, but pairs replace only those with the same key.
// Every method reports a bad or missing value by throwing a Failure with kUsageError.
class Settings {
 public:
  // `place` names the flag, variable or line. Items are taken as they are, unless `split` cuts a list's at commas.
  void Set(const Setting& setting, const std::vector<std::string>& items, const std::string& place, bool split);
  // Variables that name no setting are left alone, since Kubernetes and others make some with the same prefix.
  void SetFromEnvironment(std::span<const Setting* const> known, const char* const* environment);
  void SetFromFile(std::span<const Setting* const> known, const std::string& path, std::string_view text);

  bool IsGiven(const Setting& setting) const { return given_.contains(setting.name); }
  // Text() and List() need a value or a default; OptionalText() and OptionalList() may be empty.
  std::string Text(const Setting& setting) const;
  std::string OptionalText(const Setting& setting) const;
  std::vector<std::string> List(const Setting& setting) const;
  std::vector<std::string> OptionalList(const Setting& setting) const;
  std::map<std::string, std::string> Pairs(const Setting& setting) const;
  bool Switch(const Setting& setting) const;
  size_t Choice(const Setting& setting, std::span<const std::string_view> choices) const;
  uint64_t Bytes(const Setting& setting) const;  // As in 512MiB or 2G. Every unit is a power of 1024.

  // Throws `error` as a usage error, placed where the setting was given.
  [[noreturn]] void Refuse(const Setting& setting, Error error) const;

 private:
  struct Given {
    std::vector<std::string> items;
    std::string place;
  };

  std::map<std::string_view, Given> given_;
};

}  // namespace viewkeeper
