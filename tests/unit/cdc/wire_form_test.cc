#include "tests/unit/cdc/support.h"

namespace viewkeeper {
namespace {

using enum TypeId;

constexpr char kMisfit[] = "does not fit the type";
constexpr char kUnreadMode[] = "cannot be read as";

Type Of(TypeId id, int precision = -1, int scale = 0) { return {.id = id, .precision = precision, .scale = scale}; }

Type Mood() {
  return {.id = kEnum, .detail = std::make_shared<TypeDetail>(TypeDetail{.name = "mood", .labels = {"sad", "glad"}})};
}

std::string Named(const std::string& type, const std::string& name) {
  return R"("type":")" + type + R"(","name":"io.debezium.)" + name + "\"";
}

std::string Decimal(const std::string& scale) {
  return R"("type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":")" + scale + "\"}";
}

std::string Update(const std::string& value) { return Event("u", "null", R"({"id":1,"c":)" + value + "}"); }

struct Case {
  Type type;
  std::string wire;
  std::string expected;  // As PostgreSQL prints it, or one of the two errors.
  std::string schema;
  std::string connector;  // Its settings, if it is to be named.
};

void Expect(const std::vector<Case>& cases, bool from_mysql = false) {
  for (const Case& one : cases) {
    SCOPED_TRACE(one.type.Name() + " " + one.wire);
    Decoding decoding({Items(one.type)}, one.connector.empty() ? DecodeOptions() : WithConnector(one.connector));
    const std::string event = from_mysql ? AsMysql(Update(one.wire)) : Update(one.wire);
    const std::string outcome = decoding.Run(one.schema.empty() ? event : Wrapped(Block(one.schema), event));
    if (one.expected == kMisfit || one.expected == kUnreadMode) {
      EXPECT_TRUE(Holds(outcome, "table public.items, column c: "));
      EXPECT_TRUE(Holds(outcome, one.expected));
    } else {
      EXPECT_EQ(outcome, "update 1|" + one.expected);
    }
  }
}

TEST(WireForms, NumbersAndText) {
  Expect({
      {Of(kBool), "true", "t"},
      {Of(kBool), R"("true")", kMisfit},
      {Of(kInt2), "-32768", "-32768"},
      {Of(kInt2), "32768", kMisfit},
      {Of(kInt4), "2147483648", kMisfit},
      {Of(kInt4), "1.0", kMisfit},
      {Of(kInt8), "-9223372036854775808", "-9223372036854775808"},
      {Of(kInt8), "9223372036854775808", kMisfit},
      {Of(kInt8), "18446744073709551617", kMisfit},
      {Of(kFloat4), "1.0E-10", "1e-10"},
      {Of(kFloat4), "1e39", kMisfit},
      {Of(kFloat8), "0.95000000000000000000", "0.95"},
      {Of(kFloat8), R"("-Infinity")", "-Infinity"},
      {Of(kFloat8), R"("1")", kMisfit},
      {Of(kNumeric, 5, 2), R"("/zg=")", "-2.00"},
      {Of(kNumeric, 30, 1), R"("AQAAAAAAAAAA")", "1844674407370955161.6"},
      {Of(kNumeric, 2, 0), R"("ZA==")", kMisfit},
      {Of(kNumeric, 12, 2), R"("2.50")", kMisfit},
      {Of(kNumeric, 12, 2), "2.5", kMisfit},
      {Of(kNumeric, 12, 2), R"("")", kMisfit},
      {Of(kNumeric), R"({"value":"fQ==","scale":1})", "12.5"},
      {Of(kNumeric), R"({"scale":-2,"value":"Bw=="})", "700"},
      {Of(kNumeric), R"({"scale":-2000000000,"value":"Bw=="})", kMisfit},
      {Of(kNumeric), R"("Bw==")", kMisfit},
      {Of(kText), R"("\ud83d\udce6\"")", "📦\""},
      {Of(kText), R"("a\u0000")", kMisfit},
      {Of(kText), "1", kMisfit},
      {Of(kCitext), R"("Ab")", "Ab"},
      {Of(kVarchar, 2), R"("éé")", "éé"},
      {Of(kVarchar, 2), R"("abc")", kMisfit},
      {Of(kBpchar, 3), R"("a")", "a  "},
      {Of(kBytea), R"("AP8=")", "\\x00ff"},
      {Of(kBytea), R"("")", "\\x"},
      {Of(kUuid), R"("00000000-0000-4000-8000-00000000000a")", "00000000-0000-4000-8000-00000000000a"},
      {Of(kInet), R"("10.0.0.0/8")", "10.0.0.0/8"},
      {Of(kJson), R"("{\"b\":1,\"a\":2}")", R"({"b":1,"a":2})"},
      {Of(kJsonb), R"("{\"b\":1.10,\"a\":2}")", R"({"a": 2, "b": 1.10})"},
      {Of(kJsonb), R"("{")", kMisfit},
      {Mood(), R"("glad")", "glad"},
      {Mood(), R"("cross")", kMisfit},
      {Of(kNumeric, 6, 2).ArrayOf(), R"(["AJY=",null])", "{1.50,NULL}"},
      {Of(kInt4).ArrayOf(), "[]", "{}"},
      {Of(kInt4).ArrayOf(), "null", "NULL"},
      {Of(kInt4).ArrayOf(), "[[1]]", kMisfit},
      {Of(kInt4).ArrayOf(), "1", kMisfit},
  });
}

TEST(WireForms, Times) {
  Expect({
      {Of(kDate), "-1", "1969-12-31"},
      {Of(kDate), "-2147472692", "infinity"},
      {Of(kDate), "-2147472691", "-infinity"},
      {Of(kDate), "-3000000", kMisfit},
      {Of(kDate), R"("2027-01-02Z")", kMisfit},
      {Of(kTime), "86400000000", "24:00:00"},
      {Of(kTime, 3), "1500", "00:00:01.5"},
      {Of(kTime, 3), "86400001", kMisfit},
      {Of(kTimestamp), "-1", "1969-12-31 23:59:59.999999"},
      {Of(kTimestamp, 0), "1000", "1970-01-01 00:00:01"},
      {Of(kTimestamp, 0), "1001", kMisfit},
      {Of(kTimestamp, 3), "9000000000000000000", kMisfit},
      {Of(kTimestamp, 3), "9223372036854775807", "infinity"},
      {Of(kTimestamp), "-9223372036832400000", "-infinity"},
      {Of(kTimestampTz), R"("2028-02-29T03:04:05.06Z")", "2028-02-29 03:04:05.06+00"},
      {Of(kTimestampTz), R"("-0043-03-15T12:00:00Z")", "0044-03-15 12:00:00+00 BC"},
      {Of(kTimestampTz), R"("+10000-01-01T00:00:00.000001Z")", "10000-01-01 00:00:00.000001+00"},
      {Of(kTimestampTz), R"("-infinity")", "-infinity"},
      {Of(kTimestampTz), R"("2027-02-29T00:00:00Z")", kMisfit},
      {Of(kTimestampTz), R"("2027-01-02T03:04:05")", kMisfit},
      {Of(kTimestampTz), R"("Z")", kMisfit},
      {Of(kInterval), "90000000000", "1 day 01:00:00"},
      {Of(kInterval, 3), "-1500000", "-00:00:01.5"},
  });
}

TEST(WireForms, ToastPlaceholders) {
  const std::string text = R"("__debezium_unavailable_value")";
  const std::string bytes = R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")";
  std::string numbers;
  for (const char c : text.substr(1, text.size() - 2)) numbers += (numbers.empty() ? "[" : ",") + std::to_string(c);
  Expect({
      {Of(kText), text, "UNCHANGED"},
      {Of(kVarchar, 5), text, "UNCHANGED"},
      {Of(kJsonb), text, "UNCHANGED"},
      {Of(kBytea), text, "UNCHANGED"},
      {Of(kBytea), bytes, "UNCHANGED"},
      {Of(kText), bytes, bytes.substr(1, bytes.size() - 2)},
      {Of(kJson).ArrayOf(), "[" + text + "]", "UNCHANGED"},
      {Of(kText).ArrayOf(), "[" + text + ",null]", "{__debezium_unavailable_value,NULL}"},
      {Of(kBytea).ArrayOf(), "[" + bytes + "]", "UNCHANGED"},
      {Of(kInt8).ArrayOf(), numbers + "]", "UNCHANGED"},
      {Of(kDate).ArrayOf(), numbers + "]", "UNCHANGED"},
      {Of(kInt4).ArrayOf(), "[95,95]", "{95,95}"},
      {Of(kUuid).ArrayOf(), R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])", "UNCHANGED"},
  });
}

TEST(WireForms, ASchemaBlockDecidesScaleAndUnit) {
  Expect({
      {Of(kNumeric, 14, 4), R"("AJY=")", "1.5000", Decimal("2")},
      {Of(kNumeric), R"("AJY=")", "1.50", Decimal("2")},
      {Of(kNumeric, 14, 2), R"("AJY=")", kMisfit, Decimal("4")},
      {Of(kNumeric, 14, 2), R"("AJY=")", kUnreadMode, Decimal("")},
      {Of(kNumeric, 14, 2), "3", "3.00", R"("type":"int32")"},
      {Of(kNumeric, 6, 3).ArrayOf(), R"(["AJY="])", "{15.000}", R"("type":"array","items":{)" + Decimal("1") + "}"},
      {Of(kFloat8), "0.1", "0.10000000149011612", R"("type":"float")"},
      {Of(kTimestamp), "1500", "1970-01-01 00:00:01.5", Named("int64", "time.Timestamp")},
      {Of(kTimestamp), "2000", "1970-01-01 00:00:00.000002", Named("int64", "time.NanoTimestamp")},
      {Of(kTimestamp), "1", "1970-01-02 00:00:00", Named("int32", "time.Date")},
      {Of(kTime, 3), "1000", "00:00:00.001", Named("int64", "time.MicroTime")},
      {Of(kText), R"("AJY=")", kUnreadMode, Decimal("2")},
  });
}

TEST(WireForms, DecimalAndBinaryModes) {
  const std::string text = R"("type":"string")";
  const std::string as_string = "decimal.handling.mode=String";
  Expect({
      {Of(kNumeric, 10, 0), R"("1234")", kMisfit},
      {Of(kNumeric, 10, 0), R"("1234")", "1234", text},
      {Of(kNumeric, 10, 0), R"("1234")", "1234", "", as_string},
      {Of(kNumeric, 10, 0), R"("1234")", "-2658824", "", "decimal.handling.mode=precise"},
      {Of(kNumeric, 10, 0), R"("1234")", "-2658824", Decimal("0"), as_string},
      {Of(kNumeric, 10, 2), R"("1.5")", "1.50", text},
      {Of(kNumeric, 10, 2), R"("1.555")", kMisfit, text},
      {Of(kNumeric, 10, 2), R"("NAN")", "NaN", text},
      {Of(kNumeric), R"("NEGATIVE_INFINITY")", "-Infinity", "", as_string},
      {Of(kNumeric, 10, 2), "19.9", "19.90", R"("type":"double")"},
      {Of(kNumeric), "1.0E10", "10000000000", "", "decimal.handling.mode=double"},
      {Of(kNumeric, 30, 2), "12345678901234567890.12", "12345678901234567890.12", Decimal("2")},
      {Of(kNumeric, 10, 2), "3", "3.00", "", "value.converter.decimal.format=NUMERIC"},
      {Of(kBytea), R"("00ff")", kMisfit, text},
      {Of(kBytea), R"("00ff10")", "\\x00ff10", text},
      {Of(kBytea), R"("AP8=")", "\\x00ff", text},
      {Of(kBytea), R"("00ff")", "\\x00ff", text, "binary.handling.mode=hex"},
      {Of(kBytea), R"("00ff")", "\\xd347df", "", "binary.handling.mode=base64"},
      {Of(kBytea), R"("AP8=")", kMisfit, "", "binary.handling.mode=hex"},
      {Of(kBytea), R"("-_8=")", "\\xfbff", "", "binary.handling.mode=base64-url-safe"},
      {Of(kText), R"("?")", "UNCHANGED", "", "unavailable.value.placeholder=?"},
      {Of(kBytea), R"("Pz8=")", "UNCHANGED", "", "unavailable.value.placeholder=hex:3f3f"},
  });
  EXPECT_TRUE(Holds(Decoding({Items(Of(kNumeric, 9, 0))}).Run(Update(R"("1234")")), "decimal.handling.mode"));
  EXPECT_TRUE(Holds(Catch([] { WithConnector("time.precision.mode=other"); }).error().message, "time.precision.mode"));
}

TEST(WireForms, TimeModes) {
  const std::string mode = "time.precision.mode=";
  const std::string day = R"("year":2027,"month":1,"day":2)";
  const std::string clock = R"("hour":3,"minute":4,"second":5,"nanos":6000)";
  Expect({
      {Of(kTime, 3), "1000", "00:00:00.001", "", mode + "adaptive_time_microseconds"},
      {Of(kTimestamp, 3), "1000", "1970-01-01 00:00:01", "", mode + "adaptive_time_microseconds"},
      {Of(kTimestamp), "1000", "1970-01-01 00:00:01", "", mode + "connect"},
      {Of(kTimestamp), "1000", "1970-01-01 00:00:01",
       R"("type":"int64","name":"org.apache.kafka.connect.data.Timestamp")"},
      {Of(kTimestamp, 3), "1000", "1970-01-01 00:00:00.001", "", mode + "microseconds"},
      {Of(kTime), "1000", "00:00:00.000001", "", mode + "nanoseconds"},
      {Of(kDate), R"("2027-01-02Z")", "2027-01-02", Named("string", "time.IsoDate")},
      {Of(kDate), R"("-5877611-06-21Z")", "infinity", "", mode + "isostring"},
      {Of(kTime), R"("24:00:00Z")", "24:00:00", "", mode + "isostring"},
      {Of(kTime), R"("24:00:01Z")", kMisfit, "", mode + "isostring"},
      {Of(kTimestamp), R"("+292278994-08-16T23:00:00Z")", "infinity", "", mode + "isostring"},
      {Of(kTimestamp), R"("2027-01-02T03:04:05.000000001Z")", kMisfit, "", mode + "isostring"},
      {Of(kTimestampTz), R"("2027-01-02T03:04:05-03:30")", "2027-01-02 06:34:05+00"},
      {Of(kInterval), R"("P1Y2M-3DT-4H-5M-6.78S")", "1 year 2 mons -3 days -04:05:06.78", "",
       "interval.handling.mode=string"},
      {Of(kDate), "{" + day + "}", "2027-01-02", Named("struct", "time.StructuredDate")},
      {Of(kDate), R"({"year":null,"specialValue":"NEGATIVE_INFINITY"})", "-infinity", "", mode + "structured"},
      {Of(kTime), "{" + clock + "}", "03:04:05.000006", "", mode + "structured"},
      {Of(kTimestamp), "{" + day + "}", kMisfit, "", mode + "structured"},
      {Of(kTimestampTz), "{" + day + "," + clock + R"(,"offsetSeconds":3600})", "2027-01-02 02:04:05.000006+00", "",
       mode + "structured"},
      {Of(kInterval), R"({"years":1,"months":2,"days":3,"hours":25,"minutes":0,"seconds":1,"nanos":0})",
       "1 year 2 mons 3 days 25:00:01", "", mode + "structured"},
  });
}

TEST(WireForms, Mysql) {
  Expect(
      {
          {Of(kBool), "1", "t"},
          {Of(kBool), "false", "f"},
          {Of(kBool), "0", "f", R"("type":"int16")"},
          {Of(kBool), "2", kMisfit},
          {Of(kNumeric, 20, 0), "-1", "18446744073709551615"},
          {Of(kNumeric, 20, 0), "-1", "18446744073709551615", R"("type":"int64")"},
          {Of(kNumeric, 20, 0), R"("/w==")", "-1"},
          {Of(kFloat4), "1.100000023841858", "1.1", R"("type":"double")"},
          {Of(kTimestamp, 0), "1800000000000", "2027-01-15 08:00:00"},
          {Of(kTimestamp), "1800000000000", kMisfit},
          {Of(kTimestamp), "1800000000000000", "2027-01-15 08:00:00"},
          {Of(kTimestamp, 6), "1800000000000", "1970-01-21 20:00:00"},
          {Of(kTime, 0), "1000000", "00:00:01"},
          {Of(kInterval), "-90000000000", "-25:00:00"},
          {Of(kInt4), "2027", "2027", Named("int32", "time.Year")},
          {Of(kText), R"("a,b")", "a,b", Named("string", "data.EnumSet")},
          {Of(kInt8), R"("AQI=")", "513", Named("bytes", "data.Bits")},
      },
      true);
}

TEST(WireForms, BlocksMayAlternate) {
  Decoding decoding({Items(Of(kNumeric, 9, 2))});
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(decoding.Run(Wrapped(Block(Decimal("1")), Update(R"("AQ==")"))), "update 1|0.10");
    EXPECT_EQ(decoding.Run(Wrapped(Block(Decimal("0")), Update(R"("AQ==")"))), "update 1|1.00");
    EXPECT_EQ(decoding.Run(Update(R"("AQ==")")), "update 1|0.01");
  }
}

TEST(WireForms, AnErrorShowsOnlyTheStartOfTheBadValueAndNamesTheSetting) {
  const std::string secret = "\"" + std::string(40, 'x') + "secret\"";
  EXPECT_FALSE(Holds(Decoding({Items(Of(kUuid))}).Run(Update(secret + R"(,"other":"secret")")), "secret"));
  EXPECT_TRUE(Holds(Decoding({Items(Of(kNumeric, 5, 2))}).Run(Update("1.5")), "decimal.handling.mode"));
}

}  // namespace
}  // namespace viewkeeper
