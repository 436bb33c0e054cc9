#include "tests/unit/expr/samples.h"

#include <cstdlib>
#include <map>

namespace viewkeeper {
namespace {

using enum TypeId;
using Texts = std::vector<std::string>;

// Each list is one string, with ¦ between its values, because thousands of literals are slow to compile.
Texts Split(std::string_view list) {
  constexpr std::string_view kSeparator = "¦";
  Texts texts;
  for (size_t end = 0; (end = list.find(kSeparator)) != list.npos; list.remove_prefix(end + kSeparator.size())) {
    texts.emplace_back(list.substr(0, end));
  }
  texts.emplace_back(list);
  return texts;
}

constexpr std::string_view kWords =
    "¦a¦b¦A¦abc¦ab ¦  a b ¦a,b,,c¦,¦São Paulo¦ÉCOLE élève¦straße ǆ İı¦日本語😀¦it's \"x\" "
    "\\y¦one\ntwo\tthree¦NULL¦12¦select¦x-1_y";
constexpr std::string_view kMoments =
    "2024-02-29 12:34:56.789012¦2023-01-31 00:00:00¦1999-12-31 23:59:59.999999¦2000-01-01 00:00:00.5¦2021-01-03 "
    "01:02:03¦"
    "2018-11-04 00:30:00¦2018-02-17 23:30:00¦2018-11-03 00:00:00¦2024-12-30 13:00:00¦1900-03-01 05:06:07¦0001-01-01 "
    "00:00:00¦"
    "0044-03-15 10:00:00 BC¦0001-12-31 10:00:00 BC¦4714-11-25 00:00:00 BC¦12345-06-07 08:09:10¦infinity¦-infinity";
constexpr std::string_view kDocuments =
    R"(null¦true¦false¦1¦1.0¦-2.50e2¦"a"¦"x\ny\u00e9\ud83d\ude00\/"¦[]¦{}¦[1]¦["a","b",1]¦ [1, [2, 3], {"a": null}, null] ¦)"
    R"({"a":1}¦{"b": {"c": [1,2,{"a": "z"}], "d": null}, "a": "x", "aa": 1.50}¦{"a": 1, "a": 2, "é\"": [], "": {}}¦)"
    R"([{"a":1,"b":"x","c":[1,null]},{"a":"2","d":{"e":1}}]¦{"b":{"c":[2]}}¦[[3]]¦1e20)";

const std::map<TypeId, std::string_view> kValues = {
    {kUnknown, "1"},
    {kBool, "t¦f"},
    {kInt2, "0¦1¦-1¦2¦7¦-12¦32767¦-32768"},
    {kInt4, "0¦1¦-1¦2¦3¦-2¦7¦12¦31¦-45¦233¦2024¦2147483647¦-2147483648"},
    {kInt8, "0¦1¦-1¦2¦10¦-7¦4294967296¦9007199254740993¦9223372036854775807¦-9223372036854775808"},
    {kFloat4, "0¦-0¦1¦-1.5¦2.5¦0.1¦123456.7¦1e6¦33554450¦1e-40¦3.4e38¦NaN¦Infinity¦-Infinity"},
    {kFloat8,
     "0¦-0¦1¦-1¦0.5¦-1.5¦2.5¦3¦0.1¦59.9999999¦1234.5678¦1e-5¦1e15¦1e23¦1700000000.123¦5e-324¦1.7e308¦NaN¦Infinity¦-"
     "Infinity"},
    {kNumeric,
     "0¦0.00¦1¦1.00¦-1¦2¦0.5¦-2.5¦3¦10¦0.999¦1.05¦9999¦10000¦-1234.5678¦0.00001234¦9223372036854775807¦-"
     "9223372036854775808¦"
     "123456789012345678901234567890.123456789¦-0.000000000000000000000000012345678901234567890¦1e40¦NaN¦Infinity¦-"
     "Infinity"},
    {kText, kWords},
    {kVarchar, kWords},
    {kBpchar, kWords},
    {kCitext, kWords},
    {kBytea,
     R"(¦\x00¦\x0001ff¦\x01¦abc¦a\\b\303\251¦0123456789012345678901234567890123456789012345678901234567890123)"},
    {kUuid,
     "00000000-0000-0000-0000-000000000000¦a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11¦ffffffff-ffff-ffff-ffff-ffffffffffff"},
    {kDate,
     "2024-02-29¦2023-01-31¦1970-01-01¦2000-01-01¦2021-01-03¦2018-11-04¦0001-01-01¦0044-03-15 BC¦4714-11-25 BC¦"
     "12345-06-07¦infinity¦-infinity"},
    {kTime, "00:00¦01:02:03¦12:34:56.789012¦23:59:59.999999¦24:00"},
    {kTimestamp, kMoments},
    {kTimestampTz, kMoments},
    {kInterval,
     "0¦1 day¦24:00¦1 mon¦30 days¦-1 day¦15 min¦-03:00¦1.5 s¦1 year 2 mons 3 days 04:05:06.789¦-1 mon 45 days "
     "-50:00:00.5¦"
     "1 mon -1 s¦-14 mons -3 days -00:00:01.25¦1234 years 7 mons"},
    {kJson, kDocuments},
    {kJsonb, kDocuments},
    {kInet, "10.0.0.1¦10.0.0.0/8¦10.1.0.0/16¦10.0.0.1/8¦192.168.1.5/24¦0.0.0.0/0¦::1¦2001:db8::/32¦::ffff:1.2.3.4"},
    {kEnum, "sad¦ok¦happy"},
};

const std::map<TypeId, std::string_view> kArrays = {
    {kInt4, "{}¦{1}¦{1,2,3}¦{3,NULL,1,1}¦{NULL}¦{2,1}"},
    {kText, R"({}¦{a}¦{b}¦{a,b}¦{b,c}¦{b,c,2,a}¦{b,c,-1}¦{1,0}¦{5}¦{-9}¦{0}¦{x,NULL}¦{"","NULL","a b","q\"\\"})"},
    {kNumeric, "{}¦{1.0,2}¦{1,2.00}¦{NaN,NULL}"},
    {kFloat8, "{}¦{0.5}¦{0.9,NULL,0,1,0.25}"},
};

constexpr std::string_view kUnits =
    "microseconds¦milliseconds¦second¦minute¦HOUR¦day¦week¦month¦quarter¦year¦decade¦century¦millennium";
constexpr std::string_view kZones =
    "UTC¦America/Sao_Paulo¦asia/kolkata¦Europe/London¦EST¦CET¦utc+3¦-03:30¦Nowhere/Land";
constexpr std::string_view kPatterns =
    R"(¦a¦^a¦c$¦.¦b*¦,¦\s+¦\w+¦\W¦\d{2}¦[a-c]+¦[^a,]¦[[:upper:]]¦[[:punct:]]¦é¦S.O¦(a)(b)?¦(a|ab)(c|bc)?¦a|ab|abc¦^(.*?),¦^(\w+) (\w+)$¦)"
    R"(^t.o¦(?i)ABC¦(?:a,)+¦(x)|(,)¦(¦a{2,1}¦[b-a]¦*a¦\q¦[]a]¦\u00e3¦a{x)";
constexpr std::string_view kLikes = R"(¦%¦_¦a%¦%b%¦_b_¦%c¦ab¦s_o%¦%é%¦%\_%¦%\\_¦%_%_%a¦___😀¦a\¦(a|b)%¦[a-c]+¦a#%)";
constexpr std::string_view kFlags = "¦i¦g¦gi¦n¦z";
constexpr std::string_view kDateFormats =
    R"(¦DD/MM/YYYY¦YYYY-MM-DD"T"HH24:MI:SS.US¦HH12:MI AM, hh p.m.¦FMDay, FMDDth FMMonth YY¦DAY Dy dy MONTH Mon month¦IYYY-IW-ID IDDD IY I¦)"
    R"(Q W WW D DDD J CC RM rm¦Y,YYY YYY Y BC a.d.¦MS FF1 FF4 SSSS¦TZ tz OF TZH:TZM¦"a \"b\" é" \"x FMHH24 FMMM DDTH¦YYYYMM)";
constexpr std::string_view kNumberFormats =
    R"(999¦000¦FM999¦FM00000¦9999.99¦FM9999.99¦FM9990.00¦0.000¦FM9.9099¦9,999,999.00¦FM999G999G990D00¦99,099¦S9999.9¦9999S¦FM999.9S¦)"
    R"(MI9999¦9999MI¦FM9999MI¦9999PR¦FM9999.0PR¦"R$ "FM999,990.00¦990.9%¦FM000-000¦$9999¦9.99999999999999999)";

struct Meaning {
  std::string_view functions;
  size_t arg;
  std::string list;
};

const std::vector<Meaning> kMeanings = {
    {" extract date_part ", 0,
     std::string(kUnits) + "¦epoch¦julian¦dow¦isodow¦doy¦isoyear¦timezone¦timezone_hour¦timezone_minute¦eon"},
    {" date_trunc ", 0, std::string(kUnits)},
    {" date_trunc ", 2, std::string(kZones)},
    {" timezone ", 0, std::string(kZones)},
    {" make_timestamptz ", 6, std::string(kZones)},
    {" ~ !~ ~* !~* substring regexp_ ", 1, std::string(kPatterns)},
    {" regexp_replace ", 2, R"(¦X¦<\1|\2>¦\&\&¦\\ \x\)"},
    {" regexp_ ", 2, std::string(kFlags)},
    {" regexp_ ", 3, std::string(kFlags)},
    {" regexp_ ", 4, std::string(kFlags)},
    {" ~~ !~~ ~~* !~~* ", 1, std::string(kLikes)},
    {" like_escape similar_to_escape ", 0, std::string(kLikes)},
    {" like_escape similar_to_escape ", 1, "¦#¦\\¦%¦ab"},
    {" normalize is_normalized ", 0, "¦abc¦São¦Sa\u0303o¦\ufb01 \u2460 \u212b¦\ud55c\u1112\u1161\u11ab¦q\u0307\u0323"},
    {" normalize is_normalized ", 1, "NFC¦NFD¦nfkc¦NFKD¦NFX"},
    {" to_number ", 0, "¦12¦-1,234.50¦$ 7¦x"},
    {" to_number ", 1, "999¦9G999D99¦L999¦RN"},
    {" encode decode ", 1, "hex¦BASE64¦escape¦rot13"},
    {" decode ", 0, R"(¦6162¦61 62¦6¦YWJj¦YQ==¦YQ¦a\\b\001¦\9)"},
    {" convert_to convert_from ", 1, "UTF8¦utf-8"},
    {" format ", 0, "¦%s¦%s and %s%%¦%I.%I¦%L¦%2$s %1$s %s¦[%5s|%-5s]¦%0$s¦%d¦%¦%3$s"},
    {" to_date to_timestamp ", 0,
     "2024-02-29¦2023-02-29¦20240229¦29/02/2024¦ 5 Dec  2000¦05 december 99¦2024-2-3 4:05:06.7¦2024¦11:30 pm¦x¦"},
    {" to_date to_timestamp ", 1,
     "YYYY-MM-DD¦YYYYMMDD¦DD/MM/YYYY¦DD Mon YYYY¦DD Month YY¦YYYY-MM-DD HH24:MI:SS.MS¦"
     "YYYY-MM-DD\"T\"HH24:MI:SS.US¦HH12:MI AM"},
};

Samples Typed(const Type& type, std::string_view list) {
  Samples samples = {{type, std::nullopt}};
  for (const std::string& text : Split(list)) samples.push_back({type, text});
  return samples;
}

// Those that keep a result small, or in range.
std::string_view SmallValues(std::string_view function, size_t arg, const Type& type) {
  if (function == "generate_series" && type.id <= kNumeric)
    return type.id == kNumeric ? "0¦1¦-1.5¦0.75¦5¦NaN" : "0¦1¦-2¦3¦10";
  if (function == "generate_series")
    return arg == 2 ? "0¦1 day¦-7 hours¦1 mon" : "2018-10-31¦2018-11-06 12:00¦2019-02-28";
  if (function.starts_with("make_time") && type.id == kInt4) return arg == 0 ? "2018¦-44¦0¦23" : "1¦2¦4¦11¦12¦30";
  if (function.starts_with("make_") && type.id == kFloat8) return "0¦1.5¦59.9999999¦60¦-1";
  if (function == "make_interval") return "0¦1¦-3¦100";
  if (function.starts_with("percentile") && arg == 0 && !type.is_array) return "0¦0.25¦0.5¦0.95¦1¦1.5";
  if (function.starts_with("regexp_") && type.id == kInt4) return "0¦1¦2¦4";
  return "";
}

}  // namespace

const std::vector<Type>& SampleTypes() {
  static const std::vector<Type> kTypes = [] {
    std::vector<Type> types;
    types.reserve(kValues.size() + kArrays.size());
    for (const auto& [id, list] : kValues) types.push_back(Type::Of(id));
    types.back().detail = std::make_shared<const TypeDetail>(TypeDetail{"mood", {"sad", "ok", "happy"}});
    for (const auto& [id, list] : kArrays) types.push_back(Type::Of(id).ArrayOf());
    return std::vector(types.begin() + 1, types.end());
  }();
  return kTypes;
}

Samples SamplesOf(const Type& type) { return Typed(type, (type.is_array ? kArrays : kValues).at(type.id)); }

Samples SamplesFor(std::string_view function, size_t arg, const Type& type) {
  if (const std::string_view small = SmallValues(function, arg, type); !small.empty()) return Typed(type, small);
  if (function.starts_with("jsonb_path_") || function == "@?" || function == "@@") {
    if (arg == 1) return Typed(Type(), R"($¦$.a¦strict $.a¦$[*]¦$.a == 1¦$[*] > $x¦$.b.c[last]¦-$[*]¦$[)");
    if (arg == 2) return Typed(type, R"({}¦{"x": 1}¦{"x": [2, "a"]}¦1)");
  }
  if (!type.Is(kText) && !type.Is(kCitext)) return SamplesOf(type);
  if (function == "to_char(number)") return Typed(type, kNumberFormats);
  if (function == "to_char") return Typed(type, kDateFormats);
  for (const Meaning& meaning : kMeanings) {
    const bool named = meaning.functions.find(fmt::format(" {} ", function)) != function.npos ||
                       (function.starts_with("regexp_") && meaning.functions.find(" regexp_ ") != function.npos);
    if (named && meaning.arg == arg) return Typed(type, meaning.list);
  }
  return SamplesOf(type);
}

std::vector<std::string> TemporalTexts(TypeId type) {
  if (type == kTime) return Split("12:30¦12:00 AM¦1:02:03.5 pm¦040506¦10:00+03¦25:00¦12:60¦allballs¦x");
  if (type == kInterval) {
    return Split(
        "12¦-1:30:15.5¦1:02.5¦1-2¦3 4:05:06¦1.5 years¦1.5 mons¦1.75 weeks¦-2.5 days 3h¦@ 1 min 2 secs ago¦1 day 1 day¦"
        "2 decades 1 century¦1 ms 5 us¦1 fortnight¦1 day 5¦1 day, 2 hours¦1h30m¦3000000000 "
        "days¦P1Y2M3DT4H5M6.78S¦P0Y0M-1DT-2H0M-0.5S¦P2W");
  }
  if (type != kDate && type != kTimestamp && type != kTimestampTz) return {};
  return Split(
      "2027-01-02T06:04:05.100000Z¦2024-02-30¦2024-13-01¦0000-01-01¦20240229¦2024/2/9 1:2¦2024-02-29 24:00:00¦"
      "2024-02-29 24:00:01¦2024-02-29 23:59:60¦2024-02-29 10:00:00.1234565-03¦2024-02-29 10:00+0530¦2024-02-29 10:00 "
      "+16¦"
      "2024-02-29 10:00 PST¦2024-07-01 10:00 Europe/Paris¦2024-07-01 10:00 Mars/Base¦Jan 8, 1999¦8 January 99 4:05 pm¦"
      "1/8/1999¦294276-12-31 23:59:59¦294277-01-01¦5874897-12-31¦5874898-01-01¦4714-11-23 BC¦epoch¦x");
}

std::vector<std::string> InputTexts() {
  Texts texts = Split(
      R"(¦ ¦x¦ 12 ¦+5¦-0¦+-1¦1.¦.5¦.¦1.5e3¦1E-2¦1e¦32768¦2147483648¦9223372036854775808¦1e39¦1e400¦1e-400¦nan¦-inf¦)"
      R"(+Infinity¦TRUE¦ye¦of¦o¦\x4A 4b¦\x4¦\xZZ¦\400¦{A0EEBC999C0B4EF8BB6D6BB9BD380A11}¦a0eebc99-9c0b¦1.2.3.4/33¦)"
      R"(1.2.3.256¦FE80::1/64¦{1, 2 ,NULL}¦{"1",}¦{1¦{ }¦{a b , "c"}¦{1}x¦{\NULL}¦[1,]¦{"a" 1}¦01¦"\u0000"¦"\ud83d"¦)"
      R"("\x"¦[1] 2¦tru¦1:02.¦2024-002-29¦2027-01-02T¦12:00 AM7¦2 decades7¦{"a":{"b":1,"b":[1e2,-0.0]}}¦happy)");
  for (const TypeId type : {kDate, kTime, kInterval}) {
    for (const std::string& text : TemporalTexts(type)) texts.push_back(text);
  }
  return texts;
}

std::vector<Samples> Combine(const std::vector<Samples>& pools, size_t most, std::mt19937& random) {
  size_t total = 1;
  for (const Samples& pool : pools) total *= pool.size();
  std::vector<Samples> cases(std::min(total, most));
  for (size_t i = 0; i < cases.size(); ++i) {
    size_t index = total <= most ? i : random() % total;
    for (const Samples& pool : pools) {
      cases[i].push_back(pool[index % pool.size()]);
      index /= pool.size();
    }
  }
  return cases;
}

size_t Effort() {
  const char* effort = std::getenv("VIEWKEEPER_TEST_EFFORT");
  return effort == nullptr ? 1 : std::stoul(effort);
}

}  // namespace viewkeeper
