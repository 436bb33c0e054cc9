#include "views/value/time_unit.h"

#include <algorithm>
#include <array>

#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

// PostgreSQL reads no further into a word.
constexpr size_t kSpellingMax = 10;

struct Unit {
  int64_t length;
  std::array<std::string_view, 6> spellings;
};

// Indexed by TimeUnit.
constexpr auto kUnits = std::to_array<Unit>({
    {1, {"microsecon", "us", "usec", "usecs", "usecond", "useconds"}},
    {1000, {"millisecon", "ms", "msec", "msecs", "msecond", "mseconds"}},
    {kMicrosPerSecond, {"second", "seconds", "s", "sec", "secs"}},
    {kMicrosPerMinute, {"minute", "minutes", "m", "min", "mins"}},
    {kMicrosPerHour, {"hour", "hours", "h", "hr", "hrs"}},
    {1, {"day", "days", "d"}},
    {7, {"week", "weeks", "w"}},
    {1, {"month", "months", "mon", "mons"}},
    {3, {"quarter", "qtr"}},
    {12, {"year", "years", "y", "yr", "yrs"}},
    {120, {"decade", "decades", "dec", "decs"}},
    {1200, {"century", "centuries", "c", "cent"}},
    {12'000, {"millennium", "millennia", "mil", "mils"}},
});

}  // namespace

std::optional<TimeUnit> FindTimeUnit(std::string_view word) {
  for (size_t i = 0; i < kUnits.size() && !word.empty(); ++i) {
    if (std::ranges::count(kUnits[i].spellings, word.substr(0, kSpellingMax)) > 0) return static_cast<TimeUnit>(i);
  }
  return std::nullopt;
}

int64_t UnitLength(TimeUnit unit) { return kUnits[static_cast<size_t>(unit)].length; }

}  // namespace viewkeeper
