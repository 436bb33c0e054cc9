#include <absl/strings/str_split.h>

#include "tests/unit/expr/oracle.h"

namespace viewkeeper {
namespace {

class Patterns : public Oracle {
 protected:
  // Tries each text with each pattern, and expects each pattern to give a result for some. The lists are split at ¦.
  void TryAll(const std::string& function, const char* texts, const char* patterns) {
    const auto split = [](const char* list) -> std::vector<std::string> { return absl::StrSplit(list, "¦"); };
    for (const std::string& pattern : split(patterns)) {
      int agreed = 0;
      for (const std::string& text : split(texts)) {
        const Samples args = {{Type::Of(TypeId::kText), text}, {Type::Of(TypeId::kText), pattern}};
        const auto call = [&](std::vector<ExprPtr> columns) { return resolver_.Call(function, std::move(columns)); };
        agreed += AgreeOn(fmt::format("{}({}, {})", function, args[0].Sql(), args[1].Sql()), args, call) ? 1 : 0;
      }
      EXPECT_GT(agreed, 0) << pattern;
    }
  }

  std::string Outcome(const char* function, const char* pattern) const {
    const Status status = Catch([&] {
      resolver_.Call(function, {MakeColumn(Type::Of(TypeId::kText), 0), MakeConstant({}, Value::Bytes(pattern))});
    });
    return status.ok() ? "accepted" : status.error().sqlstate;
  }
};

TEST_F(Patterns, NumbersAreReadAsInPostgres) {
  TryAll("to_number",
         "¦ ¦0¦7¦-7¦+7¦7-¦ 12¦   12¦- 1¦--1¦007¦1234567¦1.¦.5¦-.5¦.¦1.2.3¦12.345¦0.10¦1,234.56¦-1,234.5¦12,454.8-¦"
         "1 234¦$1,234.56¦-$5¦$-5¦R$ 5¦€12¦12%¦1e3¦<5>¦abc¦1-2¦5.-¦123.456-",
         "9¦999¦0000¦9999999999¦99.99¦.99¦999.¦9,999.99¦999G999D99¦FM9,999.99¦fm999d9¦S999.9¦99G999D9S¦999S¦"
         "L9,999.99¦999L¦$9,999.99¦99%¦9 999¦SL999¦FMS999¦999.99S");
  for (const char* format : {"", "RN", "999PR", "9.9.9", "99V9", "9S9", "9EEEE", "SG99"})
    EXPECT_EQ(Outcome("to_number", format), sqlstate::kNotSupported) << format;
}

TEST_F(Patterns, WordBoundariesAreExactOrRefused) {
  TryAll("regexp_like", "¦cat¦a cat.¦cats¦écat¦caté¦_cat¦cat9¦CAT¦x\ncat\ny¦São Paulo¦o¦hot dog¦12 345¦日cat¦😀cat¦\\y",
         R"(\ycat\y¦\mcat¦cat\M¦(?i)\mCat\M¦(?n)\ycat$¦\y(cat|dog)\y¦\ycat\y|\ydog\y¦\y\d{3}\y¦\mo¦\yS.o\y¦\m\w+\M¦)"
         R"(\y(?:c(a)t)+\y¦^a.*t\y¦\\y)");
  for (const char* pattern : {R"(\y)", R"(a\yb)", R"(\y-a)", R"(\ya?)", R"(a.\y)", R"((\ya))", R"(\Ma)", R"(a\m)",
                              R"(\y(a|-))", R"(\y(a|))", R"(a\y*)", R"(\Ya)", R"((?:a-)\y)", R"(a(b)?\y)"})
    EXPECT_EQ(Outcome("regexp_like", pattern), sqlstate::kNotSupported) << pattern;
  EXPECT_EQ(Outcome("regexp_match", R"(\ycat\y)"), sqlstate::kNotSupported);
}

}  // namespace
}  // namespace viewkeeper
