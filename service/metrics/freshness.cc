#include "service/metrics/freshness.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "service/metrics/diagnosis.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using std::chrono::microseconds;

constexpr double kStalenessUsMax = 1e18;  // Fits an int64, and exceeds any lag.

struct Unit {
  std::string_view name;
  double us = 0;
};

constexpr std::array<Unit, 6> kUnits = {
    {{"", 1e6}, {"ms", 1e3}, {"s", 1e6}, {"min", 60e6}, {"h", 3600e6}, {"d", 86400e6}}};

// Every response has four of these, so they are printed as integers, with no format string to parse.
void AppendSeconds(std::string_view label, microseconds length, std::string& out) {
  const int64_t ms = std::chrono::ceil<std::chrono::milliseconds>(length).count();
  AppendInteger(ms / 1000, out.append(label));
  AppendInteger(ms % 1000, out.append(1, '.'), 3);
}

}  // namespace

std::optional<Lag> MeasureLag(const StoreStatus& status, const Monitor& monitor) {
  if (status.frontier_us == 0) return std::nullopt;
  const int64_t now_us = WallClockUs();
  return SplitLag(microseconds(std::max<int64_t>(now_us - status.proven_to_us(), 0)), monitor.FlowAt(now_us));
}

std::string FreshnessHeaderValue(const std::optional<Lag>& lag) {
  if (!lag) return "unknown";
  std::string text;
  text.reserve(64);
  AppendSeconds("lag=", lag->total(), text);
  AppendSeconds(", connector=", lag->connector, text);
  AppendSeconds(", kafka=", lag->kafka, text);
  AppendSeconds(", apply=", lag->apply, text);
  return text;
}

Result<microseconds> ParseMaxStaleness(std::string_view text) {
  std::string plain = absl::AsciiStrToLower({text.data(), text.size()});
  absl::StripAsciiWhitespace(&plain);
  double number = 0;
  const auto [end, fault] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  std::string_view name(end);
  if (name.starts_with(' ')) name.remove_prefix(1);
  const auto* unit = std::ranges::find(kUnits, name, &Unit::name);
  if (fault != std::errc() || unit == kUnits.end() || !std::isfinite(number) || number < 0 ||
      plain.find('\0') != std::string::npos) {
    return MakeError(sqlstate::kBadParameter, "max_staleness is not a length of time")
        .WithHint("give a number and one of the units ms, s, min, h and d, such as 500ms or 5s");
  }
  return microseconds(std::llround(std::min(number * unit->us, kStalenessUsMax)));
}

Status RequireFresh(const StoreStatus& status, const Monitor& monitor, microseconds max_staleness) {
  const std::optional<Lag> lag = MeasureLag(status, monitor);
  const bool is_whole = status.has_caught_up && !WhyIncomplete(status);
  if (is_whole && lag && lag->total() <= max_staleness) return {};

  Error error = is_whole && lag
                    ? MakeError(sqlstate::kTooOld, "the views may be {} s behind the source, and max_staleness is {} s",
                                InSeconds(lag->total()), InSeconds(max_staleness))
                    : MakeError(sqlstate::kTooOld, "nothing shows that the views are as fresh as max_staleness asks");
  const Diagnosis diagnosis = Diagnose(status, monitor.Gather(status));
  if (diagnosis.condition == Condition::kFresh) {
    return std::move(error).WithHint(
        "try again, or allow more: the lag grows until the next change or source heartbeat");
  }
  error.message += ": " + diagnosis.cause;
  return std::move(error).WithHint(diagnosis.hint);
}

}  // namespace viewkeeper
