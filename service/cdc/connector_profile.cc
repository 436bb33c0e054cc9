#include "service/cdc/connector_profile.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "views/base/error.h"
#include "views/value/binary_text.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

// The number of the setting's value among `choices`; 0 if it is not set.
template <typename Result = size_t>
Result Choice(const ConnectorSettings& settings, const std::string& key,
              std::initializer_list<std::string_view> choices) {
  const std::string value = settings.Get(key, *choices.begin());
  const auto* found = std::ranges::find(choices, AsciiLower(value));
  if (found == choices.end()) {
    Throw(MakeError(sqlstate::kNotSupported, "the connector's {} is \"{}\"", key, value)
              .WithHint(fmt::format("these values can be read: {}", fmt::join(choices, ", "))));
  }
  return static_cast<Result>(found - choices.begin());
}

WireModes ModesOf(const ConnectorSettings& settings) {
  WireModes modes{
      .are_stated = true,
      .decimal = Choice<WireModes::Decimal>(settings, "decimal.handling.mode", {"precise", "double", "string"}),
      .time = Choice<WireModes::Time>(settings, "time.precision.mode",
                                      {"adaptive", "adaptive_time_microseconds", "connect", "microseconds",
                                       "nanoseconds", "isostring", "structured"}),
      .binary =
          Choice<WireModes::Binary>(settings, "binary.handling.mode", {"bytes", "base64", "base64-url-safe", "hex"}),
      .has_iso_intervals = Choice<bool>(settings, "interval.handling.mode", {"numeric", "string"})};
  const std::string text = settings.Get("unavailable.value.placeholder", settings.Get("toasted.value.placeholder"));
  if (!text.empty()) modes.placeholder = Placeholder(text.starts_with("hex:") ? DecodeHex(text.substr(4)) : text);
  return modes;
}

// Such as "transforms.unwrap.", for the first transform of this class. Empty if there is none.
std::string FindTransform(const ConnectorSettings& settings, std::string_view type) {
  for (const std::string& name : settings.List("transforms")) {
    std::string prefix = "transforms." + name + ".";
    if (settings.Get(prefix + "type").ends_with(type)) return prefix;
  }
  return "";
}

std::vector<MovedField> AddedFields(const ConnectorSettings& settings, const std::string& key) {
  const std::string prefix = settings.Get(key + ".prefix", "__");
  std::vector<MovedField> fields;
  for (const std::string& item : settings.List(key)) {
    const auto [field, name] = std::pair<std::string, std::string>(absl::StrSplit(item, ':'));
    fields.push_back({field, prefix + (name.empty() ? absl::StrReplaceAll(field, {{".", "_"}}) : name)});
  }
  return fields;
}

FlattenOptions::Deletes DeletesOf(const ConnectorSettings& settings, const std::string& prefix) {
  using enum FlattenOptions::Deletes;
  const std::string key = prefix + "delete.tombstone.handling.mode";
  const std::string old_key = prefix + "delete.handling.mode";
  const std::string drops_tombstones = AsciiLower(settings.Get(prefix + "drop.tombstones"));
  if (settings.Get(key).empty() && !(settings.Get(old_key).empty() && drops_tombstones.empty())) {
    const size_t mode = Choice(settings, old_key, {"drop", "none", "rewrite"});
    return mode == 2 ? kMarked : mode == 1 || drops_tombstones == "false" ? kTombstone : kDropped;
  }
  constexpr FlattenOptions::Deletes kByMode[] = {kTombstone, kTombstone, kMarked, kMarked, kDropped};
  return kByMode[Choice(settings, key,
                        {"tombstone", "delete-to-tombstone", "rewrite", "rewrite-with-tombstone", "drop"})];
}

OutboxOptions OutboxOf(const ConnectorSettings& settings, const std::string& prefix) {
  constexpr std::string_view kRouted = "${routedByValue}";
  OutboxOptions outbox;
  outbox.id_column = settings.Get(prefix + "table.field.event.id", outbox.id_column);
  outbox.key_column = settings.Get(prefix + "table.field.event.key", outbox.key_column);
  outbox.payload_column = settings.Get(prefix + "table.field.event.payload", outbox.payload_column);
  outbox.route_column = settings.Get(prefix + "route.by.field", outbox.route_column);
  const std::string topic = settings.Get(prefix + "route.topic.replacement", outbox.topic_prefix.append(kRouted));
  outbox.topic_prefix = topic.substr(0, topic.find('$'));
  const std::string rest = topic.substr(outbox.topic_prefix.size());
  if (rest.starts_with(kRouted) && rest.rfind('$') == 0) outbox.topic_suffix = rest.substr(kRouted.size());
  constexpr std::string_view kWholeValue = "(?<routedByValue>.*)";
  if (rest != std::string(kRouted) + outbox.topic_suffix ||
      settings.Get(prefix + "route.topic.regex", kWholeValue) != kWholeValue) {
    outbox.route_column.clear();
  }
  for (const std::string& table : settings.List("table.include.list")) {
    outbox.tables.push_back(table.substr(table.rfind('.') + 1));
  }
  for (const std::string& item : settings.List(prefix + "table.fields.additional.placement")) {
    const std::vector<std::string> parts = absl::StrSplit(item, ':');
    const std::string place = parts.size() > 1 ? AsciiLower(parts[1]) : "";
    const MovedField moved{parts[0], parts.size() > 2 ? parts[2] : parts[0]};
    if (place == "header") outbox.in_headers.push_back(moved);
    if (place == "envelope") outbox.in_envelope.push_back(moved);
  }
  return outbox;
}

}  // namespace

ConnectorProfile ConnectorProfile::Of(const ConnectorSettings& settings) {
  ConnectorProfile profile{.name = settings.Get("topic.prefix", settings.Get("database.server.name")),
                           .modes = ModesOf(settings)};
  for (const std::string_view kind : {"postgresql", "mysql", "mariadb"}) {
    if (settings.Get("connector.class").find(kind) != std::string::npos) profile.kind = kind;
  }
  if (const std::string prefix = FindTransform(settings, "ExtractNewRecordState"); !prefix.empty()) {
    profile.flatten = {DeletesOf(settings, prefix), AddedFields(settings, prefix + "add.fields"),
                       AddedFields(settings, prefix + "add.headers")};
  }
  if (const std::string prefix = FindTransform(settings, "outbox.EventRouter"); !prefix.empty()) {
    profile.outbox = OutboxOf(settings, prefix);
  }
  return profile;
}

}  // namespace viewkeeper
