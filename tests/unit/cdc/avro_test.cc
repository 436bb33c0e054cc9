#include <map>
#include <random>

#include "service/cdc/schema_registry.h"
#include "tests/unit/cdc/support.h"

namespace viewkeeper {
namespace {

using namespace std::string_literals;
using enum TypeId;

class FakeRegistry : public SchemaRegistry {
 public:
  AvroTexts Fetch(const std::string& id) override {
    ++fetches;
    if (!schemas.contains(id)) Throw(sqlstate::kBadData, "no schema {}", id);
    return schemas[id];
  }

  std::map<std::string, AvroTexts> schemas;
  int fetches = 0;
};

std::string Long(int64_t number) {
  std::string bytes;
  AppendSigned(number, bytes);
  return bytes;
}

std::string Sized(const std::string& bytes) { return Long(std::ssize(bytes)) + bytes; }

constexpr char kSource[] = R"({"type":"record","name":"io.Source","fields":[{"name":"connector","type":"string"},
  {"name":"name","type":"string"},{"name":"schema","type":"string"},{"name":"table","type":"string"},
  {"name":"sequence","type":["string","null"]},{"name":"ts_ms","type":"long"},{"name":"txId","type":["null","long"]},
  {"name":"lsn","type":["null","long"]}]})";

// Of an event whose row has `id`, and then `fields`.
AvroTexts Envelope(const std::string& fields) {
  return {R"({"type":"record","name":"Envelope","namespace":"shop","fields":[{"name":"before","type":["null",
    {"type":"record","name":"Value","fields":[{"name":"id","type":"int"},)" +
              fields + R"(]}]},{"name":"after","type":["null","Value"]},{"name":"source","type":"io.Source"},
    {"name":"op","type":"string"}]})",
          {kSource}};
}

std::string Column(const std::string& type) { return R"({"name":"c","type":)" + type + "}"; }

std::string Update(const std::string& values) {
  return Long(0) + Long(1) + Long(1) + values + Sized("postgresql") + Sized("shop") + Sized("public") + Sized("items") +
         Long(0) + Sized(R"(["100","120"])") + Long(5) + Long(1) + Long(7) + Long(1) + Long(120) + Sized("u");
}

std::string Framed(char id, const std::string& bytes) { return "\0\0\0\0"s + id + bytes; }

class AvroTest : public testing::Test {
 protected:
  std::string Run(const Type& type, const AvroTexts& schema, const std::string& bytes) {
    registry->schemas["1"] = schema;
    return Decoding({Items(type)}, {.registry = registry}).Run(Framed(1, bytes));
  }

  std::shared_ptr<FakeRegistry> registry = std::make_shared<FakeRegistry>();
};

TEST_F(AvroTest, ReadsEachType) {
  const std::tuple<Type, std::string, std::string, std::string> cases[] = {
      {Type::Of(kBool), R"("boolean")", "\1", "t"},
      {Type::Of(kInt8), R"(["long","null"])", Long(0) + Long(INT64_MIN), "-9223372036854775808"},
      {Type::Of(kInt8), R"(["long","null"])", Long(1), "NULL"},
      {Type::Of(kFloat4), R"("float")", "\0\0\xc0\x3f"s, "1.5"},
      {Type::Of(kFloat8), R"({"type":"double"})", "\0\0\0\0\0\0\xf8\x7f"s, "NaN"},
      {Type::Of(kText), R"("string")", Sized("São"), "São"},
      {Type::Of(kText), R"("string")", Sized("__debezium_unavailable_value"), "UNCHANGED"},
      {Type::Of(kText), R"({"type":"enum","name":"E","symbols":["A","B"]})", Long(1), "B"},
      {Type::Of(kBytea), R"("bytes")", Sized("\0\xff"s), "\\x00ff"},
      {Type::Of(kBytea), R"("bytes")", Sized("__debezium_unavailable_value"), "UNCHANGED"},
      {Type::Of(kNumeric), R"({"type":"fixed","name":"F","size":2,"logicalType":"decimal","scale":2})", "\xff\x38",
       "-2.00"},
      {Type::Of(kNumeric),
       R"({"type":"bytes","connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"1"}})",
       Sized("1234"), "82537349.2"},
      {Type::Of(kNumeric),
       R"({"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data","fields":[
         {"name":"scale","type":"int"},{"name":"value","type":"bytes"}]})",
       Long(1) + Sized("}"), "12.5"},
      {Type::Of(kDate), R"({"type":"int","connect.name":"io.debezium.time.Date"})", Long(1), "1970-01-02"},
      {Type::Of(kTimestamp), R"({"type":"long","logicalType":"timestamp-millis"})", Long(1000), "1970-01-01 00:00:01"},
      {Type::Of(kInt4).ArrayOf(), R"({"type":"array","items":["null","int"]})",
       Long(1) + Long(0) + Long(-2) + Long(4) + Long(1) + Long(5) + Long(1) + Long(6) + Long(0), "{NULL,5,6}"},
  };
  for (const auto& [type, schema, bytes, expected] : cases) {
    EXPECT_EQ(Run(type, Envelope(Column(schema)), Update(bytes)), "update 1|" + expected) << schema;
  }
}

TEST_F(AvroTest, FollowsSchemaChangesAmongJsonRecords) {
  const std::string guid = "00000000-0000-0000-0000-000000000009";
  registry->schemas = {
      {"1", Envelope(Column(R"({"type":"bytes","logicalType":"decimal","scale":1})"))},
      {"2", Envelope(R"({"name":"x","type":{"type":"map","values":"long"}},)" + Column(R"("string")"))},
      {guid, Envelope(Column(R"("int")"))}};
  Decoding decoding({Items({.id = kNumeric, .precision = 9, .scale = 2})}, {.registry = registry});
  const std::string frame = "\1" + std::string(15, '\0') + "\x09";
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(decoding.Run(Framed(1, Update(Sized("\1")))), "update 1|0.10");
    EXPECT_EQ(decoding.header().position.commit_order, 100);
    EXPECT_EQ(decoding.Run(Framed(2, Update(Long(1) + Sized("k") + Long(3) + Long(0) + Sized("2.5")))),
              "update 1|2.50");
    EXPECT_EQ(decoding.Run(Event("u", "null", R"({"id":1,"c":"AQ=="})")), "update 1|0.01");
    EXPECT_EQ(decoding.Run(frame + Update(Long(4))), "update 1|4.00");
  }
  decoding.record.AddHeader("__value_schema_id", frame);
  EXPECT_EQ(decoding.Run(Update(Long(5))), "update 1|5.00");
  EXPECT_EQ(registry->fetches, 3);
}

TEST_F(AvroTest, RefusesBadBytesAndSchemas) {
  const AvroTexts text = Envelope(Column(R"("string")"));
  std::string doubling = R"({"type":"record","name":"T0","fields":[]})";
  for (int i = 1; i < 9; ++i) {
    doubling = fmt::format(R"({{"type":"record","name":"T{}","fields":[{{"name":"a","type":{}}})", i, doubling);
    for (int copy = 0; copy < 20; ++copy) doubling += fmt::format(R"(,{{"name":"b","type":"T{}"}})", i - 1);
    doubling += "]}";
  }
  const std::tuple<AvroTexts, std::string, std::string> cases[] = {
      {text, Update(Sized("a")) + "x", "bytes follow its end"},
      {text, Update(Long(INT64_MAX)), "cut short"},
      {text, Update(Long(-1)), "cut short"},
      {text, Update(Sized("\xff")), "not UTF-8"},
      {text, Long(2), "a branch or a symbol"},
      {text, std::string(11, '\xff'), "over 64 bits"},
      {Envelope(Column(R"("long")")), Update(Long(1)), "cannot be read as text"},
      {{R"({"type":"array","items":"null"})"}, Long(INT64_MIN) + Long(0), "limit of 1048576 values"},
      {{doubling}, "", "limit of 1048576 values"},
      {{R"({"type":"record","name":"R","fields":[{"name":"r","type":"R"}]})"}, "", "limit of 32 levels"},
      {{text.schema}, "", R"(the type "io.Source" is not defined)"},
      {{R"([["int"]])"}, "", "a union holds a union"},
      {{R"({"type":"record"})"}, "", R"(has no "fields")"},
      {{"<html>"}, "", "malformed"},
      {{R"("string")"}, Sized("a"), "looks like a single value"},
  };
  for (const auto& [schema, bytes, cause] : cases) {
    const std::string error = Run(Type::Of(kText), schema, bytes);
    EXPECT_TRUE(Holds(error, cause) && error.starts_with("topic shop.items partition 2 offset 9: ")) << error;
  }
}

TEST_F(AvroTest, SurvivesDamage) {
  registry->schemas["1"] = Envelope(Column(R"({"type":"array","items":["null","string"]})"));
  Decoding decoding({Items(Type::Of(kText).ArrayOf())}, {.registry = registry});
  const std::string whole = Framed(1, Update(Long(2) + Long(0) + Long(1) + Sized("é") + Long(0)));
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string damaged = whole;
    damaged.replace(random() % damaged.size(), random() % 3, random() % 3, static_cast<char>(random()));
    decoding.Run(damaged);
  }
  for (size_t size = 5; size < whole.size(); ++size)
    EXPECT_TRUE(Holds(decoding.Run(whole.substr(0, size)), "cut short"));
  EXPECT_EQ(decoding.Run(whole), "update 1|{NULL,é}");
}

}  // namespace
}  // namespace viewkeeper
