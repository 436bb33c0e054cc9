#include "service/pgwire/field_codec.h"

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>
#include <libpq-fe.h>

#include <cstdlib>

#include "service/pgwire/message.h"
#include "tests/unit/expr/samples.h"
#include "views/value/array.h"
#include "views/value/text_form.h"

namespace viewkeeper::pgwire {
namespace {

using enum TypeId;

class FieldCodecTest : public testing::Test {
 protected:
  void SetUp() override {
    const char* url = std::getenv("VIEWKEEPER_TEST_POSTGRES");
    ASSERT_NE(url, nullptr) << "set VIEWKEEPER_TEST_POSTGRES to the URL of a PostgreSQL 15, or use tests/run";
    postgres_.reset(PQconnectdb(url));
    ASSERT_EQ(PQstatus(postgres_.get()), CONNECTION_OK) << PQerrorMessage(postgres_.get());
    PQclear(PQexec(postgres_.get(), "SET TimeZone = 'UTC'; SET client_encoding = 'UTF8'"));
  }

  // The binary form, in hex, that PostgreSQL gives to `sql` with one parameter in text.
  std::string Ask(const char* sql, Oid oid, const std::string& text) {
    const char* value = text.c_str();
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(
        PQexecParams(postgres_.get(), sql, 1, &oid, &value, nullptr, nullptr, 1), PQclear);
    if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) throw std::runtime_error(PQerrorMessage(postgres_.get()));
    return absl::BytesToHexString(std::string(PQgetvalue(result.get(), 0, 0), PQgetlength(result.get(), 0, 0)));
  }

  std::string Write(const Type& type, Oid oid, Value value) {
    std::string field;
    AppendField(type, oid, Format::kBinary, value, {}, field);
    MessageReader reader(field);
    std::string hex = absl::BytesToHexString(std::string(reader.Field().value_or("NULL")));
    reader.End();
    return hex;
  }

  Value Read(const Type& type, Oid oid, const std::string& hex) {
    return ParseField(type, oid, Format::kBinary, arena_.Copy(absl::HexStringToBytes(hex)), {}, arena_);
  }

  void ExpectAgreement(const Type& type, Oid oid, const std::string& text) {
    const Value value = ParseField(type, oid, Format::kText, text, {}, arena_);
    const std::string expected = Ask("SELECT $1", oid, text);
    EXPECT_EQ(Write(type, oid, value), expected) << type.Name() << " " << text;
    EXPECT_TRUE(Read(type, oid, expected).IdenticalTo(value)) << type.Name() << " " << text;
  }

  Arena arena_;

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> postgres_{nullptr, PQfinish};
};

TEST_F(FieldCodecTest, EveryTypeAndItsArrayAgreeWithPostgres) {
  size_t types = 0;
  for (const Type& declared : SampleTypes()) {
    if (declared.is_array || declared.id == kUnknown) continue;
    ++types;
    const Type type = declared.WithoutModifiers();
    std::vector<Value> elements;
    const Samples samples = SamplesOf(declared);
    for (const Sample& sample : samples) {
      elements.push_back(sample.text ? ParseText(type, *sample.text, {}, arena_) : Value());
      if (sample.text) ExpectAgreement(type, PgTypeOf(type).oid, *sample.text);
    }
    for (const size_t count : {size_t{0}, size_t{1}, elements.size()}) {
      std::string text;
      AppendText(type.ArrayOf(), MakeArray(std::span(elements).last(count), arena_), {}, text);
      ExpectAgreement(type.ArrayOf(), PgTypeOf(type.ArrayOf()).oid, text);
    }
  }
  EXPECT_EQ(types, static_cast<size_t>(kEnum));
}

TEST_F(FieldCodecTest, NumericsAgreeWhereverTheirPointFalls) {
  for (const std::string_view digits : {"1", "-1200", "10000001", "9223372036854775807", "-123456789012345678900000"}) {
    for (int exponent = -26; exponent <= 9; ++exponent) {
      ExpectAgreement(Type::Of(kNumeric), 1700, fmt::format("{}e{}", digits, exponent));
    }
  }
}

TEST_F(FieldCodecTest, CatalogTypesAndRecordsAgree) {
  ExpectAgreement(*TypeOfOid(26), 26, "4294967295");
  ExpectAgreement(*TypeOfOid(1028), 1028, "{1,4294967295}");
  ExpectAgreement(*TypeOfOid(18), 18, "r");
  ExpectAgreement(*TypeOfOid(18), 18, "");
  ExpectAgreement(*TypeOfOid(1003), 1003, "{a,b}");
  const TypeDetail members{.fields = {{"a", Type::Of(kInt4)}, {"b", Type::Of(kText)}}};
  const Type record{.id = kRecord, .detail = std::make_shared<TypeDetail>(members)};
  EXPECT_EQ(Write(record, 2249, MakeArray(std::array{Value::Int(7), Value()}, arena_)),
            Ask("SELECT ROW($1, NULL::text)", 23, "7"));
}

TEST_F(FieldCodecTest, MalformedInputIsRefused) {
  const Type integers = Type::Of(kInt4).ArrayOf();
  for (const auto& [type, hex, code] : std::vector<std::tuple<Type, std::string, std::string>>{
           {Type::Of(kInt4), "0001", "22P03"},
           {Type::Of(kBool), "", "22P03"},
           {Type::Of(kUuid), "00", "22P03"},
           {Type::Of(kInterval), "0000000000000000", "22P03"},
           {Type::Of(kNumeric), "00020000000000000001", "22P03"},
           {Type::Of(kNumeric), "00010000000000002710", "22P03"},
           {Type::Of(kNumeric), "0000000012340000", "22P03"},
           {Type::Of(kNumeric), "0000000000004000", "22P03"},
           {Type::Of(kDate), "7ffffffe", "22008"},
           {Type::Of(kTime), "ffffffffffffffff", "22008"},
           {Type::Of(kTimestamp), "7ffffffffffffffe", "22008"},
           {Type::Of(kInet), "022100040a000001", "22P03"},
           {Type::Of(kText), "61ff", "22021"},
           {Type::Of(kText), "6100", "22021"},
           {Type::Of(kJsonb), "027b7d", "22P03"},
           {Type::Of(kJsonb), "017b", "22P02"},
           {integers, "000000000000000000000019", "42804"},
           {integers, "0000000100000000000000177fffffff00000001", "08P01"},
           {integers, "000000010000000000000017ffffffff00000001", "22P03"},
           {integers, "0000000100000000000000170000000100000000ffffffff", "0A000"},
           {integers, "00000002000000000000001700000001000000010000000100000001ffffffff", "0A000"},
       }) {
    const Result<Value> value = Catch([&, &type = type, &hex = hex] { return Read(type, PgTypeOf(type).oid, hex); });
    EXPECT_EQ(value.ok() ? "accepted" : value.error().sqlstate, code) << type.Name() << " " << hex;
  }
}

}  // namespace
}  // namespace viewkeeper::pgwire
