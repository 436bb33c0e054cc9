#include "views/expr/functions/datetime_template.h"

#include <algorithm>
#include <array>

namespace viewkeeper {
namespace {

// A key comes before those that are its prefixes. Each may also be written in lower case.
constexpr auto kKeys = std::to_array<Text>(
    {"A.D.", "A.M.", "AD",  "AM",   "B.C.", "BC",    "CC",   "DAY", "Day",   "DDD",  "DD",    "DY",
     "Dy",   "D",    "FF1", "FF2",  "FF3",  "FF4",   "FF5",  "FF6", "FX",    "HH24", "HH12",  "HH",
     "IDDD", "ID",   "IW",  "IYYY", "IYY",  "IY",    "I",    "J",   "MI",    "MM",   "MONTH", "Month",
     "MON",  "Mon",  "MS",  "OF",   "P.M.", "PM",    "Q",    "RM",  "SSSSS", "SSSS", "SS",    "TZH",
     "TZM",  "TZ",   "US",  "WW",   "W",    "Y,YYY", "YYYY", "YYY", "YY",    "Y"});

std::vector<Piece> ParseTemplate(Text format) {
  std::vector<Piece> pieces;
  for (bool quoted = false; !format.empty();) {
    Piece piece{.quoted = quoted};
    if (!quoted) {
      if (format.starts_with("TM") || format.starts_with("tm")) {
        Throw(MakeError(sqlstate::kNotSupported, "TM in a date format depends on the source's lc_time")
                  .WithHint("pick the name from an array: (ARRAY['jan', 'fev', ...])[extract(month FROM d)]"));
      }
      piece.compact = Consume(format, "FM") || Consume(format, "fm");
      const auto* key = std::ranges::find_if(
          kKeys, [&](Text k) { return format.starts_with(k) || format.starts_with(AsciiLower(k)); });
      if (key != kKeys.end()) piece.key = AsciiUpper(*key);
    }
    if (piece.key.empty() && Consume(format, "\"")) {
      quoted = !quoted;
      continue;
    }
    if (format.size() > 1 && format[0] == '\\' && (quoted || format[1] == '"')) format.remove_prefix(1);
    piece.written = piece.key.empty() ? FirstCharacters(format, 1) : format.substr(0, piece.key.size());
    format.remove_prefix(piece.written.size());
    if (!piece.key.empty()) piece.ordinal = Consume(format, "TH") ? "TH" : Consume(format, "th") ? "th" : "";
    if (!piece.key.empty() && piece.ordinal.empty()) Consume(format, "SP");
    pieces.push_back(std::move(piece));
  }
  return pieces;
}

}  // namespace

// A view mostly has one format for a column, so the last is remembered.
const std::vector<Piece>& Template(Text format) {
  thread_local std::string text;
  thread_local std::vector<Piece> pieces;
  if (text != format || pieces.empty()) {
    pieces.clear();
    text = format;
    pieces = ParseTemplate(text);
  }
  return pieces;
}

}  // namespace viewkeeper
