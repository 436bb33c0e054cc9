#include "views/value/time_zone.h"

#include <absl/time/time.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "views/value/datetime.h"
#include "views/value/text.h"

namespace viewkeeper {

struct TimeZone::Rules {
  absl::TimeZone zone;
};

namespace {

constexpr const char* kDatabase = "/usr/share/zoneinfo";

struct Abbreviation {
  std::string_view name;
  int minutes;
};

// PostgreSQL reads these as fixed offsets, though some also name zones that have summer time.
constexpr Abbreviation kAbbreviations[] = {
    {"utc", 0},    {"z", 0},       {"gmt", 0},     {"zulu", 0},   {"uct", 0},    {"ut", 0},     {"est", -300},
    {"edt", -240}, {"cst", -360},  {"cdt", -300},  {"mst", -420}, {"mdt", -360}, {"pst", -480}, {"pdt", -420},
    {"hst", -600}, {"akst", -540}, {"akdt", -480}, {"ast", -240}, {"adt", -180}, {"brt", -180}, {"brst", -120},
    {"wet", 0},    {"bst", 60},    {"cet", 60},    {"cest", 120}, {"met", 60},   {"eet", 120},  {"eest", 180},
    {"ist", 120},  {"jst", 540},   {"kst", 540},   {"hkt", 480},  {"aest", 600}, {"aedt", 660}, {"nzst", 720},
    {"nzdt", 780}, {"sast", 120},
};

// By their names in lower case. Only these are ever opened, so a name in a row can be no path of its own choosing.
const std::map<std::string, std::string>& ZoneFiles() {
  static const auto kFiles = [] {
    std::map<std::string, std::string> files;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(kDatabase, ignored)) {
      const std::string path = entry.path().string();
      files[AsciiLower(path.substr(std::string_view(kDatabase).size() + 1))] = path;
    }
    files.erase("localtime");  // Differs from one replica to the next.
    return files;
  }();
  return kFiles;
}

// [name][sign]hours[:minutes[:seconds]]
std::optional<int32_t> ParsePosixOffset(std::string_view text) {
  while (!text.empty() && IsLetter(text.front())) text.remove_prefix(1);
  const int sign = Consume(text, "-") ? 1 : -1;
  if (sign < 0) Consume(text, "+");
  int32_t seconds = 0;
  for (const int32_t unit : {3600, 60, 1}) {
    uint8_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || number > (unit == 3600 ? 167 : 59)) break;
    seconds += number * unit;
    text.remove_prefix(end - text.begin());
    if (text.empty()) return sign * seconds;
    if (!Consume(text, ":")) break;
  }
  return std::nullopt;
}

int64_t UnixSeconds(__int128 timestamp) {
  return static_cast<int64_t>(FloorDivide(timestamp + kMicros1970To2000, kMicrosPerSecond));
}

}  // namespace

std::optional<TimeZone> TimeZone::Find(std::string_view name) {
  const std::string lower = AsciiLower(name);
  const auto* abbreviation = std::ranges::find(kAbbreviations, lower, &Abbreviation::name);
  if (abbreviation != std::end(kAbbreviations)) return TimeZone(abbreviation->minutes * 60);
  if (std::optional<TimeZone> named = FindNamed(name)) return named;
  if (const std::optional<int32_t> offset = ParsePosixOffset(name)) return TimeZone(*offset);
  return std::nullopt;
}

std::optional<TimeZone> TimeZone::FindNamed(std::string_view name) {
  const std::string lower = AsciiLower(name);
  TimeZone zone;
  if (lower == "utc") return zone;
  const auto file = ZoneFiles().find(lower);
  Rules rules;
  if (file == ZoneFiles().end() || !absl::LoadTimeZone(file->second, &rules.zone)) return std::nullopt;
  zone.rules_ = std::make_shared<const Rules>(rules);
  return zone;
}

int32_t TimeZone::OffsetAt(int64_t instant) const {
  return rules_ ? rules_->zone.At(absl::FromUnixSeconds(UnixSeconds(instant))).offset : offset_;
}

std::string TimeZone::AbbreviationAt(int64_t instant) const {
  const absl::TimeZone zone = rules_ ? rules_->zone : absl::FixedTimeZone(offset_);
  return zone.At(absl::FromUnixSeconds(UnixSeconds(instant))).zone_abbr;
}

int32_t TimeZone::OffsetOfLocal(__int128 local) const {
  if (!rules_) return offset_;
  const int64_t seconds = UnixSeconds(local);
  const absl::TimeZone::TimeInfo info = rules_->zone.At(absl::CivilSecond() + seconds);
  const absl::Time instant = info.kind == absl::TimeZone::TimeInfo::SKIPPED ? info.pre : info.post;
  return static_cast<int32_t>(seconds - absl::ToUnixSeconds(instant));
}

int64_t TimeZone::ToLocal(int64_t instant) const {
  return IsFiniteTime(instant) ? CheckTimestamp(instant + OffsetAt(instant) * kMicrosPerSecond) : instant;
}

int64_t TimeZone::ToInstant(int64_t local) const {
  return IsFiniteTime(local) ? CheckTimestamp(local - OffsetOfLocal(local) * kMicrosPerSecond) : local;
}

}  // namespace viewkeeper
