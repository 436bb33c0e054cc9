#include <algorithm>
#include <array>

#include "views/expr/function_table.h"
#include "views/expr/functions/calendar.h"
#include "views/expr/functions/datetime_template.h"
#include "views/value/datetime_text.h"

namespace viewkeeper {
namespace {

constexpr std::array<Text, 7> kDayNames = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                           "Thursday", "Friday", "Saturday"};
constexpr std::array<Text, 12> kRomanMonths = {"I",   "II",   "III", "IV", "V",  "VI",
                                               "VII", "VIII", "IX",  "X",  "XI", "XII"};

// A timestamp, or an interval's parts, which may be negative or too large for a calendar.
struct Moment {
  bool is_interval = false;
  int64_t date = 0;
  CivilDate civil;
  int64_t micros = 0;
  int32_t offset = 0;
  std::string zone;
};

struct Figure {
  int64_t number;
  int width;
};

std::optional<Figure> ClockFigure(Text key, int64_t micros) {
  const int64_t hour = micros / kMicrosPerHour;
  if (key == "HH24") return Figure{hour, 2};
  if (key == "HH" || key == "HH12") return Figure{hour % 12 == 0 ? 12 : hour % 12, 2};
  if (key == "MI") return Figure{micros / kMicrosPerMinute % 60, 2};
  if (key == "SS") return Figure{micros / kMicrosPerSecond % 60, 2};
  if (key.starts_with("SSSS")) return Figure{micros / kMicrosPerSecond, 0};
  return std::nullopt;
}

std::optional<Figure> DateFigure(Text key, const Moment& moment) {
  const auto year = [&](int64_t number, size_t digits) {
    constexpr std::array<int64_t, 4> kModuli = {10, 100, 1000, INT64_MAX};
    return Figure{(number > 0 || moment.is_interval ? number : 1 - number) % kModuli[digits - 1],
                  static_cast<int>(digits)};
  };
  if (key == "DD") return Figure{moment.civil.day, 2};
  if (key == "MM") return Figure{moment.civil.month, 2};
  if (key.find_first_not_of('Y') == Text::npos) return year(moment.civil.year, key.size());
  if (moment.is_interval) return std::nullopt;
  const int64_t date = moment.date;
  if (key == "D") return Figure{DayOfWeek(date) + 1, 0};
  if (key == "ID") return Figure{IsoDayOfWeek(date), 0};
  if (key == "DDD") return Figure{DayOfYear(date), 3};
  if (key == "IDDD") return Figure{(IsoWeek(date) - 1) * 7 + IsoDayOfWeek(date), 3};
  if (key == "W") return Figure{(moment.civil.day + 6) / 7, 0};
  if (key == "WW") return Figure{(DayOfYear(date) + 6) / 7, 2};
  if (key == "IW") return Figure{IsoWeek(date), 2};
  if (key == "Q") return Figure{(moment.civil.month + 2) / 3, 0};
  if (key == "CC") return Figure{Era(moment.civil.year, 100), 2};
  if (key == "J") return Figure{date + kJulianDayOf1970, 0};
  if (key.starts_with('I')) return year(IsoYear(date), key.size());
  return std::nullopt;
}

// Empty unless the key stands for digits.
std::string Digits(const Piece& piece, const Moment& moment) {
  const Text key = piece.key;
  if (key == "MS" || key == "US" || key.starts_with("FF")) {
    const int digits = key == "MS" ? 3 : key == "US" ? 6 : key[2] - '0';
    int64_t fraction = moment.micros % kMicrosPerSecond;
    for (int i = digits; i < 6; ++i) fraction /= 10;
    return fmt::format("{:0{}}", fraction, digits);
  }
  if (key == "Y,YYY" && !moment.is_interval) {
    const int64_t year = std::abs(Era(moment.civil.year, 1));
    return fmt::format("{},{:03}", year / 1000, year % 1000);
  }
  std::optional<Figure> figure = ClockFigure(key, moment.micros);
  if (!figure) figure = DateFigure(key, moment);
  std::string text;
  if (!figure) return text;
  // PostgreSQL widens a field for a sign by the sign of the whole part, except that it never widens DD.
  const bool negative = key.starts_with('Y')   ? moment.is_interval && moment.civil.year < 0
                        : key.starts_with('H') ? moment.micros <= -kMicrosPerHour
                                               : figure->number < 0;
  const int width = figure->width + (negative && key != "DD" ? 1 : 0) - (figure->number < 0 ? 1 : 0);
  AppendInteger(figure->number, text, piece.compact || key == "Y" ? 0 : width);
  return text;
}

std::string Offset(const Piece& piece, int32_t offset) {
  const int32_t minutes = std::abs(offset) / 60;
  if (piece.key == "TZM") return fmt::format("{:02}", minutes % 60);
  std::string text = offset < 0 ? "-" : "+";
  AppendInteger(minutes / 60, text, piece.compact && piece.key == "OF" ? 0 : 2);
  if (piece.key == "OF" && offset % 3600 != 0) AppendInteger(minutes % 60, text.append(":"), 2);
  return text;
}

std::string Word(const Piece& piece, const Moment& moment) {
  const Text key = piece.key;
  const auto padded = [&](Text name, size_t width) { return fmt::format("{:<{}}", name, piece.compact ? 0 : width); };
  const auto dotted = [&](Text word) {
    return key.size() > 2 ? fmt::format("{}.{}.", word[0], word[1]) : std::string(word);
  };
  if (key == "FX") return "";
  if (key == "AM" || key == "PM" || key.ends_with(".M."))
    return dotted(moment.micros / kMicrosPerHour % 24 >= 12 ? "PM" : "AM");
  if (moment.is_interval)
    Throw(sqlstate::kNotSupported, "{} is not supported in the format of an interval or time", piece.written);
  if (key.starts_with("MON"))
    return key == "MON" ? std::string(kMonthNames[moment.civil.month - 1].substr(0, 3))
                        : padded(kMonthNames[moment.civil.month - 1], 9);
  if (key == "DAY") return padded(kDayNames[DayOfWeek(moment.date)], 9);
  if (key == "DY") return std::string(kDayNames[DayOfWeek(moment.date)].substr(0, 3));
  if (key == "RM") return padded(kRomanMonths[moment.civil.month - 1], 4);
  if (key == "TZ") return moment.zone;
  if (key == "OF" || key.starts_with("TZ")) return Offset(piece, moment.offset);
  return dotted(moment.civil.year > 0 ? "AD" : "BC");
}

Text OrdinalSuffix(Text digits) {
  constexpr std::array<Text, 4> kSuffixes = {"th", "st", "nd", "rd"};
  const bool teen = digits.size() > 1 && digits[digits.size() - 2] == '1';
  return kSuffixes[teen || digits.back() > '3' ? 0 : digits.back() - '0'];
}

Value ToChar(Value value, Text format, const Call& call) {
  Moment moment{.is_interval = call.type(0).id == TypeId::kInterval};
  if (format.empty() || (!moment.is_interval && !IsFiniteTime(value.as_int()))) return {};
  if (moment.is_interval) {
    const Interval interval = ReadInterval(value);
    moment.civil = {interval.months / 12, interval.months % 12, interval.days};
    moment.micros = interval.micros;
  } else {
    if (call.type(0).id == TypeId::kTimestampTz) {
      moment.offset = call.zone().OffsetAt(value.as_int());
      moment.zone = call.zone().AbbreviationAt(value.as_int());
    }
    const int64_t local = value.as_int() + moment.offset * kMicrosPerSecond;
    moment.date = TimestampToDate(local);
    moment.civil = SplitDate(moment.date);
    moment.micros = FloorModulo(local, kMicrosPerDay);
  }
  std::string out;
  for (const Piece& piece : Template(format)) {
    if (piece.key.empty()) {
      out += piece.written;
    } else if (const std::string digits = Digits(piece, moment); !digits.empty()) {
      const Text suffix = piece.ordinal.empty() ? "" : OrdinalSuffix(digits);
      out.append(digits).append(piece.ordinal == "TH" ? AsciiUpper(suffix) : suffix);
    } else {
      const std::string word = Word(piece, moment);
      out += piece.written == piece.key ? AsciiUpper(word) : piece.written[0] == piece.key[0] ? word : AsciiLower(word);
    }
  }
  return MakeBytes(out, call.arena());
}

void CheckOutput(std::span<const ExprPtr> args) {
  const Moment moment{.is_interval = args[0]->type.id == TypeId::kInterval};
  for (const Piece& piece : Template(ConstantText(args[1]).value_or(""))) {
    if (!piece.key.empty() && Digits(piece, moment).empty()) Word(piece, moment);
  }
}

}  // namespace

void AddDatetimeFormats(FunctionTable& table) {
  table.AddFor({"timestamp", "timestamptz", "interval"},
               {Definition("to_char($, text) text", KernelOf<ToChar>).CheckedBy(CheckOutput)});
}

}  // namespace viewkeeper
