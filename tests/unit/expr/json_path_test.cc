#include <absl/strings/str_split.h>

#include "tests/unit/expr/oracle.h"
#include "views/expr/functions/json_path_syntax.h"

namespace viewkeeper {
namespace {

// One to a line.
constexpr const char* kDocuments = R"(null
-2.50
"1.25e2"
"ab\nAc"
[]
[1, "a", 2.5, null, true, [3, [4]], {"a": 5}]
[3, 1, -7.5]
["ab", "b", "é", "nan", "1e999"]
{"a": 1, "b": [1, 2, 3], "c": {"a": "x", "size": false}, "é k": null}
{"a": [{"b": 1, "c": "ab"}, {"b": [2, 0]}, {"c": 7}, [{"b": 9}]], "b": 0})";

constexpr const char* kPaths = R"path($
$.a
$.a.b
$ . "é k"
$.c.size
$.*
$.*.*
$[*]
$[*][*]
$.a[*].b
$[0]
$[1.9, 0, last]
$[1 to last - 1]
$[2 TO 1]
$[-1 to 99]
$[1e10]
$["a"]
$.b[$.a]
$.b[$.b[last] - last]
$[*] ? (@ > 1)
$ ? (@ >= 1 && @ < 3 || @ == "a")
$[*] ? (@ != null)
$[*] ? (@ <> true)
$[*] ? (@ <= "b")
$[*] ? (!(@ > 1))
$[*] ? ((@ > 1) is unknown)
$.a ? (exists(@.b ? (@ > 1))).b
$.a[*] ? (!exists(@.c))
$.a[*] ? (1 / @.b > 0)
$.b ? (@ > $.a) ? (@ < 3)
$[*] ? (@ starts with "a")
$[*] ? (@ starts with $s)
$[*] starts with $list
$[*] ? (@ == $list)
$[*] ? (@ > $"n")
$ ? (@ == $missing)
$missing
$[*] like_regex "^a.*c$"
$ like_regex "^a.*c$" flag "s"
$ like_regex "^ac" flag "mi"
$ like_regex "b[^x]A|b$"
$ like_regex "b.A" flag "m"
$ like_regex "b$" flag "sm"
$ like_regex "b\\WA"
$ like_regex "("
$[*] > 2
$[*] == $[*]
$ == $
$.a == 1 && $.b > "x"
$.a == 2 || $.b > "x"
exists($[*].abs())
exists(-$[*])
exists(-$[*].a)
($.a > 0).type()
null == null
false < true
1 + 2 * 3 - 4 / 3 % 1.0
(1 + $.a) * -2
$.b + 1
$[0] / 0
-$[*]
+$
- -$.a
-"a"
(-$[*]).abs()
.5 + 1. + 1e-2
$.size()
$[*].type()
$.Type()
$.double()
$.abs()
$.floor()
$[*].ceiling()
"a\u00e9\n".type()
@
last
$.
$ ? (@)
$ ? (@ = 1)
$ && $
($ > 1) + 1
$ > 1 > 2
!$
$[]
$[*, 1]
$.a.nothing()
$ ? (@ == TRUE)
$ ? (@ == 'a')
01
1a
$.1
"open
$ starts with 1
exists($) is unknown)path";

class JsonPaths : public Oracle {};

TEST_F(JsonPaths, AgreeWithPostgres) {
  const Type jsonb = Type::Of(TypeId::kJsonb);
  const Sample variables{jsonb, R"({"n": 1, "s": "a", "list": ["a", 3]})"};
  const auto lines = [](const char* text) -> std::vector<std::string> { return absl::StrSplit(text, '\n'); };
  for (const std::string& path : lines(kPaths)) {
    const Status parsed = Catch([&] { ParseJsonPath(path); });
    EXPECT_TRUE(parsed.ok() || parsed.error().sqlstate != sqlstate::kNotSupported) << path;
    for (const std::string& document : lines(kDocuments)) {
      for (const std::string& text : {path, "strict " + path}) {
        for (const char* name : {"jsonb_path_query_array", "jsonb_path_exists", "jsonb_path_match"}) {
          for (const char* silent : {"t", "f"}) {
            const Samples args = {{jsonb, document}, {{}, text}, variables, {Type::Of(TypeId::kBool), silent}};
            AgreeOn(fmt::format("{}({}, {}, {}, {})", name, args[0].Sql(), args[1].Sql(), args[2].Sql(), args[3].Sql()),
                    args, [&](std::vector<ExprPtr> columns) { return resolver_.Call(name, std::move(columns)); });
          }
        }
      }
      if (!parsed.ok()) break;
    }
  }
}

TEST(JsonPathSyntax, RefusesWhatIsNotSupportedOrTooLarge) {
  const auto outcome = [](const std::string& path) {
    const Status status = Catch([&] { ParseJsonPath(path); });
    return status.ok() ? "parsed" : status.error().sqlstate;
  };
  for (const char* path : {"$.**", "$.datetime()", "$.keyvalue()", R"($ like_regex "a" flag "q")", R"($."\x41")",
                           "$ /* all */", "$[$ ? (@ < last)]"})
    EXPECT_EQ(outcome(path), sqlstate::kNotSupported) << path;
  EXPECT_EQ(outcome(std::string(50, '(') + "$" + std::string(50, ')')), "parsed");
  EXPECT_EQ(outcome(std::string(51, '(') + "$" + std::string(51, ')')), sqlstate::kLimitExceeded);
  EXPECT_EQ(outcome(std::string(9999, '-') + "1"), sqlstate::kLimitExceeded);
  std::string sum = "1";
  for (int i = 0; i < 9999; ++i) sum += "+1";
  EXPECT_EQ(outcome(sum), sqlstate::kLimitExceeded);
}

}  // namespace
}  // namespace viewkeeper
