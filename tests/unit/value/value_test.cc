#include <gtest/gtest.h>

#include <random>

#include "views/value/array.h"
#include "views/value/datetime.h"
#include "views/value/json.h"
#include "views/value/json_form.h"
#include "views/value/key_codec.h"
#include "views/value/numeric.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

// That values mean what they do in PostgreSQL is tested against it, in ../expr. These tests pin what is stored.

namespace viewkeeper {
namespace {

using enum TypeId;

class Values : public testing::Test {
 protected:
  Value Parse(const Type& type, std::string_view text) {
    return ParseText(type, arena_.Copy(text), conventions_, arena_);
  }

  std::string Print(const Type& type, Value value) {
    std::string text;
    AppendText(type, value, conventions_, text);
    return text;
  }

  std::string ErrorOf(const Type& type, std::string_view text) {
    const Status status = Catch([&] { Parse(type, text); });
    return status.ok() ? "" : status.error().sqlstate + " " + status.error().message;
  }

  Arena arena_;
  Conventions conventions_;
};

std::string Hex(std::string_view bytes) {
  std::string text;
  AppendHex(bytes, text);
  return text;
}

std::string Key(const Type& type, Value value, SortOrder order = {}) {
  std::string key;
  AppendKey(type, value, key, order);
  return key;
}

TEST_F(Values, StoredBytesArePinned) {
  const struct {
    Type type;
    const char* text;
    const char* row;
    const char* key;
  } kCases[] = {
      {{kBool}, "t", "0102", "8101"},
      {{kInt4}, "0", "0100", "8100"},
      {{kInt2}, "256", "018004", "820100"},
      {{kInt8}, "-257", "018104", "7efeff"},
      {{kFloat8}, "-2", "0200000000000000c0", "103fffffffffffffff"},
      {{kNumeric}, "12.50", "03c41302", "8181020d3300"},
      {{kNumeric}, "-10000000000000000000", "04162d003130303030303030303030303030303030303030", "7f7eebf4ff"},
      {{kNumeric}, "NaN", "04014e", "83"},
      {{kText}, "a\x01", "04026101", "1061010200"},
      {{kBpchar, false, 3}, "a", "0403612020", "106100"},
      {{kCitext}, "A", "040141", "106100"},
      {{kUuid},
       "00010203-0405-0607-0809-0a0b0c0d0e0f",
       "0410000102030405060708090a0b0c0d0e0f",
       "10000102030405060708090a0b0c0d0e0f"},
      {{kDate}, "1970-01-03", "0104", "8102"},
      {{kTimestampTz}, "2000-01-01T00:00:00.000001Z", "0102", "8101"},
      {{kInterval}, "1 mon 2 days 3 us", "041003000000000000000200000001000000", "81208103"},
      {{kInet}, "128.0.0.1/2", "04050280000001", "1004313000108001010101010200"},
      {{kJsonb}, R"({"a":true})", "040b7b2261223a20747275657d", "1581011061001374"},
      {{kInt4, true}, "{1,NULL}", "0403010200", "108101fe00"},
  };
  for (const auto& [type, text, row, key] : kCases) {
    std::string stored;
    AppendValue(Parse(type, text), stored);
    EXPECT_EQ(Hex(stored), row) << text;
    EXPECT_EQ(Hex(Key(type, Parse(type, text))), key) << text;
  }
  EXPECT_EQ(Hex(Key({kInt4}, Value::Int(1), {.descending = true})), "7efe");
  EXPECT_EQ(Hex(Key({kInt4}, {}, {.descending = true})), "fe");
  EXPECT_EQ(Hex(Key({kInt4}, {}, {.nulls_first = true})), "00");
}

// From few parts, so that equal values and shared prefixes are common.
std::string RandomText(const Type& type, std::mt19937& random) {
  const auto pick = [&](std::initializer_list<const char*> parts) {
    return std::string(parts.begin()[random() % parts.size()]);
  };
  const auto several = [&](std::initializer_list<const char*> parts, size_t most) {
    std::string text;
    for (size_t count = random() % (most + 1); count > 0; --count) text += pick(parts);
    return text;
  };
  switch (type.id) {
    case kInt8:
      return std::to_string(static_cast<int64_t>(uint64_t{random()} << 32 | random()) >> (random() % 64));
    case kFloat8:
    case kNumeric:
      if (random() % 10 == 0) return pick({"NaN", "inf", "-inf"});
      return pick({"0", "-0"}) + several({"0", "1", "9999999"}, 4) + "." + several({"0", "5", "0000000000"}, 3);
    case kInterval:
      return pick({"", "1 mon ", "-1 mon "}) + pick({"", "30 days ", "-1 day "}) + pick({"0:00", "24:00", "-0:00:01"});
    case kBytea:
      return "\\x" + several({"00", "01", "02", "ff"}, 3);
    default:
      return several({"a", "B", " ", "é", "\x01"}, 3);
  }
}

int Sign(int number) { return number < 0 ? -1 : int{number > 0}; }

TEST_F(Values, KeysSortAsValuesCompare) {
  for (const TypeId id : {kInt8, kFloat8, kNumeric, kInterval, kBytea, kText, kBpchar, kCitext}) {
    const Type type{id};
    std::mt19937 random(static_cast<uint32_t>(id));
    for (int i = 0; i < 3000; ++i) {
      const Value a = Parse(type, RandomText(type, random));
      const Value b = Parse(type, RandomText(type, random));
      SCOPED_TRACE(type.Name() + " " + Print(type, a) + " and " + Print(type, b));
      const int order = Sign(Compare(type, a, b));
      ASSERT_EQ(Sign(Key(type, a).compare(Key(type, b))), order);
      ASSERT_EQ(Sign(Key(type, a, {true}).compare(Key(type, b, {true}))), -order);
      ASSERT_EQ(Key(type, a).starts_with(Key(type, b)), order == 0);
      ASSERT_GT(Key(type, a, {true}), Key(type, {}, {.nulls_first = true}));
      ASSERT_LT(Key(type, a, {true}), Key(type, {}));
      const Value longer = MakeArray(std::vector{a, b}, arena_);
      ASSERT_EQ(Sign(Compare(type.ArrayOf(), longer, MakeArray({&b, 1}, arena_))), order == 0 ? 1 : order);
    }
  }
}

TEST_F(Values, NumericsComeFromTwosComplement) {
  const auto read = [&](std::string_view bytes, int scale) {
    return Print({kNumeric}, NumericFromBytes(bytes, scale, arena_));
  };
  EXPECT_EQ(read("\x04\xd2", 2), "12.34");
  EXPECT_EQ(read("\xfb\x2e", 6), "-0.001234");
  EXPECT_EQ(read("\x07", -2), "700");
  EXPECT_EQ(read(std::string("\xff") + std::string(8, '\0'), 1), "-1844674407370955161.6");
  EXPECT_TRUE(NumericFromBytes(std::string(12, '\xff'), 0, arena_).IdenticalTo(Value::Decimal(-1, 0)));
}

TEST_F(Values, TypesSurviveStorage) {
  const Type mood{kEnum, true, -1, 0, std::make_shared<const TypeDetail>(TypeDetail{"mood", {"sad", "happy"}})};
  const Type record{
      kRecord, false, -1, 0,
      std::make_shared<const TypeDetail>(TypeDetail{.fields = {{"m", mood}, {"n", {kNumeric, false, 5, -2}}}})};
  std::string bytes;
  AppendType(record, bytes);
  ByteReader reader(bytes);
  EXPECT_EQ(ReadType(reader), record);
  EXPECT_TRUE(reader.done());
  EXPECT_NE(mood, mood.Element());
  EXPECT_EQ((Type{kTimestampTz, true, 3}).Name(), "timestamp(3) with time zone[]");
}

TEST_F(Values, BadInputSaysWhy) {
  EXPECT_EQ(ErrorOf({kInt2}, "32768"), "22003 value \"32768\" is out of range for type smallint");
  EXPECT_EQ(ErrorOf({kVarchar, false, 2}, "abc"), "22001 value too long for type character varying(2)");
  EXPECT_EQ(ErrorOf({kNumeric, false, 3, 1}, "99.95"), "22003 numeric field overflow");
  EXPECT_EQ(ErrorOf({kNumeric}, "1e999999999"), "22003 value overflows numeric format");
  EXPECT_EQ(ErrorOf({kDate}, "Today"), "0A000 the literal 'today' would be fixed at the moment it is read");
  EXPECT_EQ(ErrorOf({kInt4, true}, "{{1}}").substr(0, 5), "0A000");
  EXPECT_EQ(ErrorOf({kJsonb}, std::string(kJsonDepthMax, '[') + std::string(kJsonDepthMax, ']')), "");
  EXPECT_EQ(ErrorOf({kJsonb}, std::string(100'000, '[')), "54001 JSON is nested deeper than the limit of 1000 levels");
}

TEST_F(Values, ARowIsOneLineOfJson) {
  const std::vector<Field> columns = {{"a\"", {kTimestampTz}}, {"b", {kJson}}, {"c", {kJson}}, {"d", {kText}}};
  const std::vector<Value> row = {
      Value::Int(0), Parse({kJson}, "{\"y\":1e1,\n\"x\":2}"), Parse({kJson}, "[\n\"\\u0000\"]"), {}};
  std::string json;
  AppendJsonRow(columns, row, Conventions::Make("asia/kolkata", "").OrThrow(), json);
  EXPECT_EQ(json, R"({"a\"":"2000-01-01T05:30:00+05:30","b":{"x": 2, "y": 10},"c":[ "\u0000"],"d":null})");
}

TEST_F(Values, ConventionsRefuseWhatTheyCannotMatch) {
  EXPECT_EQ(Conventions::Make("UTC", "C.utf8").OrThrow().locale(), "");
  EXPECT_EQ(Conventions::Make("UTC", "pt_BR").OrThrow().locale(), "pt-BR");
  EXPECT_FALSE(Conventions::Make("localtime", "").ok());
  EXPECT_FALSE(Conventions::Make("../zoneinfo/UTC", "").ok());
  EXPECT_FALSE(Conventions::Make("UTC", "klingon").ok());
  EXPECT_EQ(Conventions::Make("UTC", "en_US.UTF-8").error().hint, "to accept ICU's order, name it \"en_US\"");
}

}  // namespace
}  // namespace viewkeeper
