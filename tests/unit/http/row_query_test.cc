#include "service/http/row_query.h"

#include <gtest/gtest.h>

#include "service/http/json_writer.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

const ViewInfo kView{.name = "v",
                     .columns = {{"id", Type::Of(TypeId::kInt8)},
                                 {"name", Type::Of(TypeId::kText)},
                                 {"price", {.id = TypeId::kNumeric, .precision = 6, .scale = 2}},
                                 {"order", Type::Of(TypeId::kBool)}},
                     .key = {{0, 1}}};

std::string Outcome(const Result<std::string>& result) { return result.ok() ? *result : result.error().ToString(); }

std::string DescribeRequest(const std::string& query) {
  constexpr std::array kOps = {"=", "<>", "<", "<=", ">", ">=", " is null", " is not null"};
  const std::string url = "/rows?" + query;
  return Outcome(Catch([&] {
    Arena arena;
    const Target target = ParseTarget(url);
    const RowRequest request = ParseRowRequest(kView, target.parameters, {}, arena);
    std::string text;
    for (const auto& [column, op, value] : request.filters) {
      text += kView.columns[column].name + kOps[static_cast<size_t>(op)];
      if (op < RowFilter::Op::kIsNull) AppendJson(kView.columns[column].type, value, {}, text);
      text += "; ";
    }
    for (const auto& [column, order] : request.order) {
      text += fmt::format("by {} {} nulls {}; ", kView.columns[column].name, order.descending ? "down" : "up",
                          order.nulls_first ? "first" : "last");
    }
    return text + fmt::format("limit {}", request.limit);
  }));
}

std::string DescribeKey(const std::string& path) {
  return Outcome(Catch([&] {
    Arena arena;
    const Target target = ParseTarget(path);
    std::string text;
    AppendJsonRow(std::span(kView.columns).first(2), ParseKey(kView, target.segments, {}, arena), {}, text);
    std::erase(text, ' ');
    return text;
  }));
}

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST(RowQueryTest, ReadsFiltersOrderAndLimit) {
  for (const auto& [query, expected] : Cases{
           {"", "limit 100"},
           {"id=gte.5&id=lt.9&limit=7", "id>=5; id<9; limit 7"},
           {"name=eq.S%C3%A3o+Paulo%2B1.x=y", "name=\"São Paulo+1.x=y\"; limit 100"},
           {"name=eq.&name=neq.null", "name=\"\"; name<>\"null\"; limit 100"},
           {"name=is.null&id=not.is.null&id=not.lte.3", "name is null; id is not null; id>3; limit 100"},
           {"price=eq.1.005", "price=1.005; limit 100"},
           {"%22order%22=is.true", "order=true; limit 100"},
           {"order=name,id.desc", "by name up nulls last; by id down nulls first; limit 100"},
           {"order=name.asc.nullsfirst,id.desc.nullslast", "by name up nulls first; by id down nulls last; limit 100"},
       }) {
    EXPECT_EQ(DescribeRequest(query), expected);
  }
}

TEST(RowQueryTest, RefusesWhatItCannotServe) {
  for (const auto& [query, expected] : Cases{
           {"nane=eq.1", "did you mean name?"},
           {"id=5", "write id=eq.VALUE"},
           {"id=in.(1,2)", "is not supported"},
           {"%22order%22=not.is.true", "is not supported"},
           {"id=eq.abc", "invalid input syntax for type bigint"},
           {"limit=0", "from 1 to 10000"},
           {"limit=10001", "from 1 to 10000"},
           {"limit=-1", "from 1 to 10000"},
           {"order=id.down", "has no column id.down"},
           {"after=***", "Link header"},
           {"name=eq.%4", "two hexadecimal digits"},
           {"name=eq.%", "two hexadecimal digits"},
           {"name=eq.%E3o", "not UTF-8"},
           {"name=eq.%00", "zero byte"},
       }) {
    const std::string outcome = DescribeRequest(query);
    EXPECT_NE(outcome.find(expected), std::string::npos) << query << ": " << outcome;
  }
}

TEST(RowQueryTest, ReadsKeys) {
  EXPECT_EQ(DescribeKey("/1/a%2Fb+c"), R"({"id":1,"name":"a/b+c"})");
  EXPECT_EQ(DescribeKey("/@null/%40null"), R"({"id":null,"name":"@null"})");
  EXPECT_EQ(DescribeKey("/1/"), R"({"id":1,"name":""})");
  EXPECT_NE(DescribeKey("/1").find("/v1/views/v/rows/<id>/<name>"), std::string::npos);
}

TEST(RowQueryTest, TheNextPageRepeatsTheRequestAndStaysInsideItsHeader) {
  const std::string place("\0\xff>", 3);
  const std::string url = NextPageUrl(ParseTarget("/rows?after=AA&name=eq.<a>;%20"), place);
  EXPECT_EQ(url, "/rows?name=eq.%3Ca%3E%3B%20&after=AP8-");
  Arena arena;
  EXPECT_EQ(ParseRowRequest(kView, ParseTarget(url).parameters, {}, arena).after, place);
}

TEST(JsonWriterTest, AnErrorWithBrokenTextIsStillJson) {
  std::string text;
  JsonWriter(text).Fault(Error{"22000", "a \"\xff\""});
  EXPECT_EQ(text, "{\"code\":\"22000\",\"cause\":\"a \\\"\xEF\xBF\xBD\\\"\",\"hint\":null,\"place\":null}");
}

}  // namespace
}  // namespace viewkeeper
