#include "service/cdc/connector_settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "service/cdc/json_document.h"
#include "views/base/error.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kBlanks = " \t\f";

std::string_view WithoutLeading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string Unescape(std::string_view text) {
  const icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
  icu::UnicodeString plain;
  for (int32_t i = 0; i < units.length();) {
    const char16_t unit = units[i++];
    if (unit != u'\\') {
      plain.append(unit);
    } else if (i < units.length() && std::u16string_view(u"utnrf").find(units[i]) != std::u16string_view::npos) {
      const UChar32 character = units.unescapeAt(i);
      if (character < 0) Throw(sqlstate::kBadData, "the connector's settings hold a malformed \\u escape");
      plain.append(character);
    } else if (i < units.length()) {
      plain.append(units[i++]);
    }
  }
  std::string result;
  return plain.toUTF8String(result);
}

// Java reads a properties file as Latin-1.
std::string Escape(std::string_view text) {
  const icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
  std::string escaped;
  for (int32_t i = 0; i < units.length(); ++i) {
    const auto unit = static_cast<unsigned>(units[i]);
    if (unit == '\\') escaped += '\\';
    escaped += unit < ' ' || unit > '~' ? fmt::format("\\u{:04x}", unit) : std::string(1, static_cast<char>(unit));
  }
  return escaped;
}

void AddProperty(std::string_view line, ConnectorSettings& settings) {
  const size_t key_end = std::min(line.find_first_of("=: \t\f"), line.size());
  std::string_view value = WithoutLeading(line.substr(key_end), kBlanks);
  if (value.starts_with('=') || value.starts_with(':')) value.remove_prefix(1);
  settings.Set(Unescape(line.substr(0, key_end)), Unescape(value));
}

ConnectorSettings ParseProperties(std::string_view text) {
  ConnectorSettings settings;
  std::string joined;
  const std::string lines = absl::StrReplaceAll(std::string(text), {{"\r\n", "\n"}, {"\r", "\n"}}) + "\n";
  for (const auto piece : absl::StrSplit(lines, '\n')) {
    const std::string_view line = WithoutLeading({piece.data(), piece.size()}, kBlanks);
    if (joined.empty() && (line.empty() || line[0] == '#' || line[0] == '!')) continue;
    joined += line;
    const size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
    if (backslashes % 2 == 1) {
      joined.pop_back();
    } else {
      AddProperty(std::exchange(joined, {}), settings);
    }
  }
  return settings;
}

ConnectorSettings ParseJson(std::string_view text) {
  JsonDocument document;
  const Result<const JsonNode*> root = Catch([&] { return &document.Parse(text); });
  // The parser's own message might quote a password.
  if (!root.ok()) Throw(sqlstate::kBadData, "the connector's settings are not valid JSON");
  const JsonNode* nested = (*root)->Find("config");
  ConnectorSettings settings;
  for (const JsonNode& member : nested != nullptr && nested->is_object() ? *nested : **root) {
    if (!member.is_null()) settings.Set(std::string(member.name()), std::string(member.text()));
  }
  return settings;
}

}  // namespace

ConnectorSettings ConnectorSettings::Parse(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  ConnectorSettings settings =
      WithoutLeading(text, " \t\r\n").starts_with('{') ? ParseJson(text) : ParseProperties(text);
  if (settings.Get("topic.prefix", settings.Get("database.server.name")).empty()) {
    Throw(MakeError(sqlstate::kBadData, "these are not a Debezium connector's settings: they have no topic.prefix")
              .WithHint("give its properties file, or what Kafka Connect answers to GET /connectors/NAME"));
  }
  return settings;
}

void ConnectorSettings::Set(const std::string& key, std::string value) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.first == key; });
  entries_.emplace_back(key, std::move(value));
}

std::string ConnectorSettings::Get(std::string_view key, std::string_view default_value) const {
  for (const auto& [known, value] : entries_) {
    if (known == key) return std::string(absl::StripAsciiWhitespace(value));
  }
  return std::string(default_value);
}

std::vector<std::string> ConnectorSettings::List(std::string_view key, std::string_view default_value,
                                                 char separator) const {
  std::vector<std::string> items = absl::StrSplit(Get(key, default_value), separator, absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

std::string ConnectorSettings::ToProperties() const {
  std::string text;
  for (const auto& [key, value] : entries_) text += key + "=" + Escape(value) + "\n";
  return text;
}

std::string ConnectorSettings::ToJson() const {
  std::string text = "{\n  \"name\": ";
  AppendJsonString(Get("name"), text);
  const char* separator = ",\n  \"config\": {\n    ";
  for (const auto& [key, value] : entries_) {
    text += std::exchange(separator, ",\n    ");
    AppendJsonString(key, text);
    text += ": ";
    AppendJsonString(value, text);
  }
  return text + "\n  }\n}\n";
}

}  // namespace viewkeeper
