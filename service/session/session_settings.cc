#include "service/session/session_settings.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "service/metrics/freshness.h"
#include "service/metrics/transaction_wait.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

constexpr size_t kSettingsMax = 200;
constexpr size_t kSettingBytesMax = 4096;

// Each returns the value as SHOW gives it, or nothing if it is not one that is honoured.
using Parser = std::optional<std::string> (*)(const std::string& value);

struct Definition {
  std::string_view name;
  std::string_view initial;
  Parser parse = nullptr;  // Null if it cannot be set.
  std::string_view allowed;
  bool reported = false;
};

std::vector<std::string> ItemsOf(const std::string& list) {
  std::vector<std::string> items = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& item : items) item = std::string(TrimSpace(item));
  return items;
}

std::optional<std::string> Anything(const std::string& value) { return value; }

std::optional<std::string> OneOf(const std::string& value, std::initializer_list<std::string_view> choices) {
  const std::string lower = AsciiLower(value);
  return std::ranges::count(choices, lower) > 0 ? std::optional(lower) : std::nullopt;
}

std::optional<std::string> Switch(const std::string& value) {
  Arena arena;
  const Result<Value> truth = Catch([&] { return ParseText(Type::Of(TypeId::kBool), value, Conventions(), arena); });
  if (!truth.ok()) return std::nullopt;
  return truth->is_true() ? "on" : "off";
}

template <bool On>
std::optional<std::string> Only(const std::string& value) {
  return Switch(value) == (On ? "on" : "off") ? Switch(value) : std::nullopt;
}

// As on a standby, asking for READ WRITE makes nothing writable.
std::optional<std::string> AlwaysOn(const std::string& value) { return Switch(value) ? Switch("on") : std::nullopt; }

// SQL_ASCII asks for no conversion.
std::optional<std::string> Encoding(const std::string& value) {
  const std::string bare = absl::StrReplaceAll(value, {{"-", ""}, {"_", ""}, {"'", ""}});
  if (OneOf(bare, {"utf8", "unicode"})) return "UTF8";
  return OneOf(bare, {"sqlascii"}) ? std::optional<std::string>("SQL_ASCII") : std::nullopt;
}

std::optional<std::string> DateStyle(const std::string& value) {
  const auto honoured = [](const std::string& item) { return OneOf(item, {"iso", "mdy", "us"}).has_value(); };
  return std::ranges::all_of(ItemsOf(value), honoured) ? std::optional<std::string>("ISO, MDY") : std::nullopt;
}

std::optional<std::string> Isolation(const std::string& value) {
  return OneOf(value, {"read uncommitted", "read committed", "repeatable read", "serializable"});
}

// A bare number is milliseconds, as for PostgreSQL's own settings.
std::optional<std::chrono::milliseconds> ParseDuration(const std::string& value) {
  double number = 0;
  if (absl::SimpleAtod(value, &number) && number == 0) return std::chrono::milliseconds(0);
  const auto duration = ParseMaxStaleness(!value.empty() && IsDigit(value.back()) ? value + "ms" : value);
  if (!duration.ok() || *duration > std::chrono::milliseconds(INT32_MAX)) return std::nullopt;
  return std::chrono::ceil<std::chrono::milliseconds>(*duration);
}

std::string DurationText(std::chrono::milliseconds duration) {
  constexpr std::pair<int64_t, std::string_view> kUnits[] = {
      {86'400'000, "d"}, {3'600'000, "h"}, {60'000, "min"}, {1000, "s"}, {1, "ms"}};
  for (const auto& [size, unit] : kUnits) {
    if (duration.count() > 0 && duration.count() % size == 0) return fmt::format("{}{}", duration.count() / size, unit);
  }
  return "0";
}

std::optional<std::string> Duration(const std::string& value) {
  const auto duration = ParseDuration(value);
  return duration ? std::optional(DurationText(*duration)) : std::nullopt;
}

std::optional<std::string> Transaction(const std::string& value) {
  return value.empty() || WantedTransaction::Parse(value).ok() ? std::optional(value) : std::nullopt;
}

std::optional<std::string> TransactionTimeout(const std::string& value) {
  return ParseDuration(value) <= TransactionWait::kTimeoutMax ? Duration(value) : std::nullopt;
}

constexpr std::string_view kDurations = "a time such as '5s', or 0 for none";
constexpr std::string_view kLevels = "read committed, repeatable read or serializable";

constexpr auto kDefinitions = std::to_array<Definition>({
    {"after_tx", "", Transaction, "what pg_current_xact_id() returned in a source transaction, or ''"},
    {"after_tx_timeout", "", TransactionTimeout, "a time of up to '60s'"},
    {"application_name", "", Anything, "", true},
    {"array_nulls", "on", Only<true>, "on"},
    {"bytea_output", "hex", [](const std::string& value) { return OneOf(value, {"hex"}); }, "hex"},
    {"client_encoding", "UTF8", Encoding, "UTF8", true},
    {"DateStyle", "ISO, MDY", DateStyle, "'ISO, MDY'", true},
    {"default_transaction_deferrable", "off", Switch, "on or off"},
    {"default_transaction_isolation", "repeatable read", Isolation, kLevels},
    {"default_transaction_read_only", "on", AlwaysOn, "on", true},
    {"extra_float_digits", "1",
     [](const std::string& value) {
       return OneOf(value, {"1", "2", "3"});
     },
     "1, 2 or 3"},
    {"in_hot_standby", "on", nullptr, "", true},
    {"integer_datetimes", "on", nullptr, "", true},
    {"IntervalStyle", "postgres", [](const std::string& value) { return OneOf(value, {"postgres"}); }, "postgres",
     true},
    {"is_superuser", "off", nullptr, "", true},
    {"lc_collate", "C.UTF-8"},
    {"lc_ctype", "C.UTF-8"},
    {"max_identifier_length", "63"},
    {"max_index_keys", "32"},
    {"max_staleness", "0", Duration, kDurations},
    {"role", "none", [](const std::string& value) { return OneOf(value, {"none"}); }, "NONE"},
    {"search_path", "\"$user\", public", Anything},
    {"server_encoding", "UTF8", nullptr, "", true},
    {"server_version", "15.0", nullptr, "", true},
    {"server_version_num", "150000"},
    {"session_authorization", "", nullptr, "", true},
    {"standard_conforming_strings", "on", Only<true>, "on", true},
    {"statement_timeout", "0", Duration, kDurations},
    {"TimeZone", "UTC", Anything, "", true},
    {"transaction_deferrable", "off", Switch, "on or off"},
    {"transaction_isolation", "", Isolation, kLevels},
    {"transaction_read_only", "on", AlwaysOn, "on"},
    {"transform_null_equals", "off", Only<false>, "off"},
    // These change no result. They are kept and shown, and do nothing.
    {"check_function_bodies", "on", Switch, "on or off"},
    {"client_min_messages", "notice", Anything},
    {"default_table_access_method", "heap", Anything},
    {"default_tablespace", "", Anything},
    {"enable_seqscan", "on", Switch, "on or off"},
    {"escape_string_warning", "on", Switch, "on or off"},
    {"idle_in_transaction_session_timeout", "0", Duration, kDurations},
    {"jit", "off", Switch, "on or off"},
    {"lc_messages", "C", Anything},
    {"lock_timeout", "0", Duration, kDurations},
    {"plan_cache_mode", "auto", Anything},
    {"row_security", "on", Switch, "on or off"},
    {"synchronous_commit", "on", Anything},
    {"work_mem", "4MB", Anything},
});

const Definition* FindDefinition(const std::string& lower) {
  const auto* found = std::ranges::find_if(kDefinitions, [&](const Definition& definition) {
    return definition.name.size() == lower.size() && AsciiLower(definition.name) == lower;
  });
  return found == kDefinitions.end() ? nullptr : found;
}

std::optional<std::string> ValueOf(const SettingValues& values, const std::string& lower) {
  if (const auto set = values.texts.find(lower); set != values.texts.end()) return set->second;
  if (lower == "transaction_isolation") return ValueOf(values, "default_transaction_isolation");
  const Definition* definition = FindDefinition(lower);
  return definition == nullptr ? std::nullopt : std::optional(std::string(definition->initial));
}

[[noreturn]] void ThrowUnknown(std::string_view name) {
  Throw(MakeError(sqlstate::kUndefinedObject, "unrecognized configuration parameter \"{}\"", name)
            .WithHint("SHOW ALL lists them"));
}

// A name with a dot is the application's own.
std::string Parse(const std::string& lower, const std::string& value) {
  if (value.size() + lower.size() > kSettingBytesMax)
    Throw(sqlstate::kLimitExceeded, "a setting may have at most {} bytes", kSettingBytesMax);
  const Definition* definition = FindDefinition(lower);
  if (definition == nullptr) return value;
  if (definition->parse == nullptr) Throw("55P02", "parameter \"{}\" cannot be changed", definition->name);
  if (std::optional<std::string> parsed = definition->parse(value)) return std::move(*parsed);
  Throw(MakeError(sqlstate::kBadParameter, "invalid value for parameter \"{}\": \"{}\"", definition->name, value)
            .WithHint(fmt::format("viewkeeper honours {}", definition->allowed)));
}

// Works out the other members from the texts.
std::shared_ptr<const SettingValues> Completed(SettingValues values) {
  const auto text = [&](const char* name) { return ValueOf(values, name).value_or(""); };
  Dialect& dialect = values.dialect;
  if (text("timezone") != dialect.conventions.time_zone_name())
    dialect.conventions = Conventions::Make(text("timezone"), dialect.conventions.locale()).OrThrow();
  dialect.search_path.clear();
  for (const std::string& item : ItemsOf(text("search_path"))) {
    const bool quoted = item.size() >= 2 && item.front() == '"';
    dialect.search_path.push_back(quoted ? item.substr(1, item.size() - 2) : AsciiLower(item));
  }
  dialect.key = text("timezone") + '\0' + text("search_path") + '\0';
  values.statement_timeout = ParseDuration(text("statement_timeout")).value_or(values.statement_timeout);
  values.max_staleness = ParseDuration(text("max_staleness")).value_or(std::chrono::milliseconds(0));
  values.after_tx = text("after_tx");
  values.after_tx_timeout = ParseDuration(text("after_tx_timeout")).value_or(values.after_tx_timeout);
  values.snapshot_per_statement = text("transaction_isolation").ends_with("committed");
  return std::make_shared<const SettingValues>(std::move(values));
}

}  // namespace

SessionSettings::SessionSettings(const std::string& user, const Conventions& conventions, const SqlLimits& limits) {
  SettingValues values{.texts = {{"session_authorization", user},
                                 {"timezone", conventions.time_zone_name()},
                                 {"statement_timeout", DurationText(limits.statement_timeout)},
                                 {"after_tx_timeout", DurationText(TransactionWait::kTimeoutDefault)},
                                 {"max_staleness", DurationText(limits.max_staleness)}},
                       .dialect = {conventions}};
  if (!conventions.locale().empty()) values.texts["lc_collate"] = values.texts["lc_ctype"] = conventions.locale();
  now_.current = now_.lasting = Completed(std::move(values));
  KeepAsInitial();
}

std::optional<std::string> SessionSettings::Find(std::string_view name) const {
  return ValueOf(*now_.current, AsciiLower(name));
}

std::string SessionSettings::Get(std::string_view name) const {
  std::optional<std::string> value = Find(name);
  if (!value) ThrowUnknown(name);
  return std::move(*value);
}

void SessionSettings::VisitAll(Visitor visit) const {
  for (const Definition& definition : kDefinitions) visit(definition.name, Get(definition.name));
}

void SessionSettings::VisitChanged(Visitor visit) {
  if (reported_ == now_.current) return;
  for (const Definition& definition : kDefinitions) {
    if (!definition.reported) continue;
    const std::string value = Get(definition.name);
    if (!reported_ || ValueOf(*reported_, AsciiLower(definition.name)) != value) visit(definition.name, value);
  }
  reported_ = now_.current;
}

void SessionSettings::Set(std::string_view name, const std::optional<std::string>& value, bool local) {
  const std::string lower = AsciiLower(name);
  if (lower.find('.') == std::string::npos && FindDefinition(lower) == nullptr) ThrowUnknown(name);
  const auto initial = initial_->texts.find(lower);
  const auto changed = [&](SettingValues values) {
    values.texts.erase(lower);
    if (value || initial != initial_->texts.end()) values.texts[lower] = value ? Parse(lower, *value) : initial->second;
    if (values.texts.size() > kSettingsMax)
      Throw(sqlstate::kLimitExceeded, "a session may set at most {} parameters", kSettingsMax);
    return Completed(std::move(values));
  };
  local |= lower.starts_with("transaction_");
  now_ = {changed(*now_.current), local ? now_.lasting : changed(*now_.lasting)};
}

void SessionSettings::EndTransaction(bool commit) {
  if (commit) committed_ = now_.lasting;
  now_.current = now_.lasting = committed_;
}

std::string SettingTitle(std::string_view name) {
  const Definition* definition = FindDefinition(AsciiLower(name));
  return std::string(definition == nullptr ? name : definition->name);
}

}  // namespace viewkeeper
