#include "service/http/row_query.h"

#include <gtest/gtest.h>

#include "service/http/api.h"
#include "service/http/json_writer.h"
#include "service/http/listing.h"
#include "service/http/probes.h"
#include "views/store/open_store.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

const ViewInfo kView{.name = "v",
                     .columns = {{"id", Type::Of(TypeId::kInt8)},
                                 {"name", Type::Of(TypeId::kText)},
                                 {"price", {.id = TypeId::kNumeric, .precision = 6, .scale = 2}},
                                 {"order", Type::Of(TypeId::kBool)}},
                     .key = {{0, 1}},
                     .indexes = {{"by_price", {{2}}}}};

std::string Outcome(const Result<std::string>& result) { return result.ok() ? *result : result.error().ToString(); }

std::string DescribeBounds(const std::vector<RowFilter>& bounds) {
  constexpr std::array kOps = {"=", "<>", "<", "<=", ">", ">=", " is null", " is not null"};
  std::string text;
  for (const auto& [column, op, value] : bounds) {
    text += kView.columns[column].name + kOps[static_cast<size_t>(op)];
    if (op < RowFilter::Op::kIsNull) AppendJson(kView.columns[column].type, value, {}, text);
    text += "; ";
  }
  return text;
}

// What the key and the indexes are asked for: the bounds, each probe in brackets, and the order.
std::string DescribeRequest(const std::string& query) {
  const std::string url = "/rows?" + query;
  return Outcome(Catch([&] {
    Arena arena;
    const Conventions conventions;
    ReadOptions options{.projection = {kView, conventions}};
    RowQuery parsed = ParseRowQuery(kView, ParseTarget(url).parameters, conventions, arena, options);
    const RowRequest request{.filters = BoundsOf(parsed.filters), .order = parsed.order};
    std::string text = DescribeBounds(request.filters);
    for (const Pins& probe : TakeProbes(kView, request, parsed.filters)) {
      if (!probe.empty()) text += fmt::format("[{}]", DescribeBounds(probe));
    }
    for (const auto& [column, order] : request.order) {
      text += fmt::format("by {} {} nulls {}; ", kView.columns[column].name, order.descending ? "down" : "up",
                          order.nulls_first ? "first" : "last");
    }
    return text;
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

TEST(RowQueryTest, GivesIndexesWhatTheyCanServe) {
  for (const auto& [query, expected] : Cases{
           {"", ""},
           {"id=gte.5&id=lt.9", "id>=5; id<9; "},
           {"name=eq.S%C3%A3o+Paulo%2B1.x=y", "name=\"São Paulo+1.x=y\"; "},
           {"name=eq.&name=neq.null", "name=\"\"; name<>\"null\"; "},
           {"name=is.null&id=not.is.null&id=not.lte.3", "name is null; id is not null; id>3; "},
           {"price=eq.1.005", "price=1.005; "},
           {"%22order%22=is.true", "order=true; "},
           {"%22order%22=not.is.true&name=ilike.a*&or=(id.eq.1,name.eq.a)", ""},
           {"and=(name.like.ab_d*,id.gt.1)", "name>=\"ab\"; name<\"ac\"; id>1; "},
           {"id=in.(3,1,3)&name=in.(a,b)", "[id=1; ][id=3; ]"},
           {"name=in.(b,a)", ""},
           {"name=in.(b,a)&id=eq.1", "id=1; [name=\"a\"; ][name=\"b\"; ]"},
           {"or=(and(name.is.null,id.eq.2),and(id.eq.1,name.eq.a))", "[id=1; name=\"a\"; ][id=2; name is null; ]"},
           {"price=in.(1,2)&order=price.desc", "[price=2; ][price=1; ]by price down nulls first; "},
           {"price=in.(1,2)&order=id", "by id up nulls last; "},
           {"order=name,id.desc", "by name up nulls last; by id down nulls first; "},
           {"order=name.asc.nullsfirst,id.desc.nullslast", "by name up nulls first; by id down nulls last; "},
       }) {
    EXPECT_EQ(DescribeRequest(query), expected);
  }
}

TEST(RowQueryTest, RefusesWhatItCannotServe) {
  for (const auto& [query, expected] : Cases{
           {"nane=eq.1", "did you mean name?"},
           {"id=5", "write id=eq.VALUE"},
           {"name=fts.a", "is not supported"},
           {"id=in.(1,2", "expected , or ) at the end"},
           {"id=in.(1)2", "expected the end of the filter"},
           {"name=in.(%22a)", "closing double quote"},
           {"or=()", "has no column"},
           {"or=(name.cs.{a)", "closing brace"},
           {"or=(id)", "a dot and an operator"},
           {"name->=eq.1", "a member's name"},
           {"name=is.nothing", "null, not_null"},
           {"name=match(any).{" + std::string(kPatternsMax, ',') + "}", "regular expressions"},
           {"id=eq.abc", "invalid input syntax for type bigint"},
           {"limit=0", "from 1"},
           {"limit=-1", "from 1"},
           {"offset=5", "Link header"},
           {"order=id.down", "write order="},
           {"order=name->a", "JSON path"},
           {"select=id::text", "casts"},
           {"select=*,id", "two members the name id"},
           {"select=", "has no column"},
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
  std::string url = NextPageUrlStart(ParseTarget("/rows?after=AA&name=eq.<a>;%20"));
  AppendPlace({.probe = 2, .within = place}, url);
  EXPECT_EQ(url, "/rows?name=eq.%3Ca%3E%3B%20&after=2.AP8-");
}

TEST(ProjectionTest, RefusesToMultiplyALargeValue) {
  const Conventions conventions;
  const std::string large(kSelectGrowthBytesMax, 'x');
  const std::array row = {Value(), Value::Bytes(large), Value(), Value()};
  std::string out;
  Projection projection(kView, conventions);
  projection.Select("name,twice:name");
  projection.Append(row, out);
  projection.Select("thrice:name");
  EXPECT_THROW(projection.Append(row, out), Failure);
}

TEST(ListingTest, EndsAtItsDeadline) {
  const std::string ddl = "CREATE TABLE t (id int PRIMARY KEY); CREATE MATERIALIZED VIEW v AS SELECT id FROM t";
  const std::unique_ptr<Engine> engine =
      Engine::Open(Schema::Compile({{"schema.sql", ddl}}, {}).OrThrow(), MakeMemoryStore(), {}).OrThrow();
  const auto status_after = [&](std::chrono::hours waited) {
    Listing listing(
        engine->Read().OrThrow(), 0, {},
        {.rows_default = 1, .rows_max = 1, .start = Listing::Clock::now() - waited, .time = std::chrono::hours(1)});
    return Guarded([&] {
             HttpResponse response;
             listing.ReadSlice(response.body, kPageBytesMax);
             return response;
           })
        .status;
  };
  EXPECT_EQ(status_after(std::chrono::hours(0)), 200);
  EXPECT_EQ(status_after(std::chrono::hours(2)), 504);
}

TEST(AllowanceTest, LeasesShareItAndGiveItBack) {
  const Allowance allowance(10);
  Allowance::Lease kept(allowance);
  {
    Allowance::Lease brief(allowance);
    EXPECT_TRUE(brief.GrowTo(6));
    EXPECT_TRUE(kept.GrowTo(4));
    EXPECT_FALSE(kept.GrowTo(5));
  }
  EXPECT_TRUE(kept.GrowTo(10));
}

TEST(JsonWriterTest, AnErrorWithBrokenTextIsStillJson) {
  std::string text;
  JsonWriter(text).Fault(Error{"22000", "a \"\xff\""});
  EXPECT_EQ(text, "{\"code\":\"22000\",\"cause\":\"a \\\"\xEF\xBF\xBD\\\"\",\"hint\":null,\"place\":null}");
}

}  // namespace
}  // namespace viewkeeper
