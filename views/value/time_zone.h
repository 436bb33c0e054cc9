#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace viewkeeper {

// A zone of the system's time zone database, or a fixed offset. Offsets are in seconds east of Greenwich.
class TimeZone {
 public:
  explicit TimeZone(int32_t offset = 0) : offset_(offset) {}

  // As AT TIME ZONE reads a name, in any letter case: a common abbreviation, a zone of the database, or a POSIX
  // offset such as "UTC+3", which counts westwards.
  static std::optional<TimeZone> Find(std::string_view name);
  // Zones of the database only.
  static std::optional<TimeZone> FindNamed(std::string_view name);

  // Requires: `instant` is finite.
  int32_t OffsetAt(int64_t instant) const;
  std::string AbbreviationAt(int64_t instant) const;
  // The offset that a reading of the local clock is taken to have. One that is skipped has the offset before the
  // change, and one that is repeated has the offset after it.
  int32_t OffsetOfLocal(__int128 local) const;

  // Between timestamptz and timestamp. Infinities stay infinite; a result out of range throws.
  int64_t ToLocal(int64_t instant) const;
  int64_t ToInstant(int64_t local) const;

 private:
  struct Rules;

  int32_t offset_;
  std::shared_ptr<const Rules> rules_;  // Null for a fixed offset.
};

}  // namespace viewkeeper
