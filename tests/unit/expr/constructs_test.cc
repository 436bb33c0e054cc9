#include "tests/unit/expr/oracle.h"
#include "tests/unit/expr/samples.h"

namespace viewkeeper {
namespace {

using enum TypeId;
using Columns = std::vector<ExprPtr>;

ExprPtr Literal(std::string_view text) { return MakeConstant({}, Value::Bytes(text)); }

class Constructs : public Oracle {
 protected:
  bool TryCast(const Sample& sample, const Type& type) {
    const std::string name = Sample{type}.Sql().substr(std::string_view("NULL").size());
    return AgreeOn(sample.Sql() + name, {sample},
                   [&](const Columns& c) { return resolver_.Cast(c[0], type, CastContext::kExplicit); });
  }

  std::mt19937 random_{static_cast<uint32_t>(Effort())};
};

TEST_F(Constructs, Casts) {
  std::vector<Type> targets = SampleTypes();
  targets.insert(targets.end(), {{kNumeric, false, 6, 2},
                                 {kNumeric, false, 3, -1},
                                 {kNumeric, true, 4, 1},
                                 {kVarchar, false, 3},
                                 {kBpchar, false, 4},
                                 {kTime, false, 2},
                                 {kTimestamp, false, 0},
                                 {kTimestampTz, false, 3},
                                 {kInterval, false, 1}});
  UseTimeZone("America/Sao_Paulo");
  for (const Type& from : SampleTypes()) {
    for (const Type& to : targets) {
      const Samples samples = SamplesOf(from);
      if (!TryCast(samples.front(), to)) continue;
      for (const Sample& sample : samples) TryCast(sample, to);
    }
  }
}

TEST_F(Constructs, Input) {
  for (const Type& type : SampleTypes()) {
    const bool is_temporal = !type.is_array && type.id >= kDate && type.id <= kInterval;
    for (const std::string& text : InputTexts()) {
      // PostgreSQL makes a date or interval of much that is not meant as one. We may reject such text, but not misread
      // it.
      if (!is_temporal || Catch([&] { Load({{type, text}}); }).ok()) TryCast({{}, text}, type);
    }
    for (const std::string& text : TemporalTexts(type.id)) TryCast({{}, text}, type);
  }
}

TEST_F(Constructs, MixesOfTypes) {
  std::vector<Type> types = SampleTypes();
  types.emplace_back();
  for (const Type& left : types) {
    for (const Type& right : types) {
      for (const Samples& s : Combine({SamplesOf(left), SamplesOf(right)}, 2 * Effort(), random_)) {
        const auto sql = [&](std::string_view form) { return fmt::format(fmt::runtime(form), s[0].Sql(), s[1].Sql()); };
        AgreeOn(sql("COALESCE({}, {})"), s, [&](const Columns& c) { return resolver_.Coalesce(c); });
        AgreeOn(sql("GREATEST({}, {})"), s, [&](const Columns& c) { return resolver_.Extreme(c, true); });
        AgreeOn(sql("ARRAY[{}, {}]"), s, [&](const Columns& c) { return resolver_.Array(c); });
        AgreeOn(sql("NULLIF({}, {})"), s, [&](const Columns& c) { return resolver_.NullIf(c[0], c[1]); });
        AgreeOn(sql("{} IS DISTINCT FROM {}"), s, [&](const Columns& c) { return resolver_.IsDistinct(c[0], c[1]); });
        AgreeOn(sql("{} < {}"), s, [&](const Columns& c) { return resolver_.Operator("<", c[0], c[1]); });
        AgreeOn(sql("{} = ANY({})"), s, [&](const Columns& c) { return resolver_.Quantified("=", c[0], c[1], false); });
        AgreeOn(sql("{} > ALL({})"), s, [&](const Columns& c) { return resolver_.Quantified(">", c[0], c[1], true); });
        AgreeOn(sql("CASE WHEN 't' THEN {} ELSE {} END"), s, [&](const Columns& c) {
          return resolver_.Case({Literal("t"), c[0], c[1]});
        });
      }
    }
  }
}

TEST_F(Constructs, Logic) {
  const Samples truths = SamplesOf(Type::Of(kBool));
  for (const Samples& s : Combine({truths, truths}, SIZE_MAX, random_)) {
    EXPECT_TRUE(AgreeOn(s[0].Sql() + " AND " + s[1].Sql(), s, [&](const Columns& c) { return resolver_.And(c); }));
    EXPECT_TRUE(AgreeOn(s[0].Sql() + " OR NOT " + s[1].Sql(), s, [&](const Columns& c) {
      return resolver_.Or({c[0], resolver_.Not(c[1])});
    }));
  }
}

TEST_F(Constructs, Subscripts) {
  const Samples indexes = SamplesOf(Type::Of(kInt4));
  for (const Samples& s : Combine({SamplesOf(Type::Of(kText).ArrayOf()), indexes, indexes}, 300, random_)) {
    const auto subscript = [&](const Columns& c) { return resolver_.Subscript(c[0], c[1]); };
    EXPECT_TRUE(AgreeOn(fmt::format("({})[{}]", s[0].Sql(), s[1].Sql()), s, subscript));
    EXPECT_TRUE(AgreeOn(fmt::format("({})[{}:{}]", s[0].Sql(), s[1].Sql(), s[2].Sql()), s,
                        [&](const Columns& c) { return resolver_.Slice(c[0], c[1], c[2]); }));
  }
  for (const Samples& s : Combine({SamplesOf(Type::Of(kJsonb)), indexes}, 100, random_)) {
    EXPECT_TRUE(AgreeOn(fmt::format("({})[{}]", s[0].Sql(), s[1].Sql()), s,
                        [&](const Columns& c) { return resolver_.Subscript(c[0], c[1]); }));
  }
}

TEST_F(Constructs, Records) {
  for (const Type& type : SampleTypes()) {
    for (const Samples& s : Combine({SamplesOf(type), SamplesOf(type)}, 12, random_)) {
      const std::string row = fmt::format("ROW({}, {})", s[0].Sql(), s[1].Sql());
      const auto record = [&](const Columns& c) { return resolver_.Record(c, {}); };
      EXPECT_TRUE(AgreeOn(row, s, record));
      AgreeOn("(" + row + ").f2", s, [&](const Columns& c) { return resolver_.Member(record(c), "f2"); });
      AgreeOn(row + " IS NOT NULL", s, [&](const Columns& c) { return resolver_.IsNull(record(c), true); });
      for (const char* name : {"row_to_json", "to_jsonb"}) {
        AgreeOn(fmt::format("{}({})", name, row), s,
                [&](const Columns& c) { return resolver_.Call(name, {record(c)}); });
      }
      if (type.Is(kJson)) continue;
      for (const char* name : {"=", "<>", "<", "<=", ">", ">="}) {
        AgreeOn(fmt::format("a {} b FROM (SELECT {} a, ROW({}, {}) b OFFSET 0) t", name, row, s[1].Sql(), s[0].Sql()),
                s, [&](const Columns& c) {
                  return resolver_.Operator(name, record(c), record({c[1], c[0]}));
                });
      }
    }
  }
}

TEST_F(Constructs, Collations) {
  const Samples words = SamplesOf(Type::Of(kText));
  for (const char* collation : {"C", "pt-BR-x-icu", "tr-x-icu", "und-x-icu"}) {
    for (const Samples& s : Combine({words, words}, 150, random_)) {
      const std::string first = fmt::format("({} COLLATE \"{}\")", s[0].Sql(), collation);
      const auto collated = [&](const Columns& c) { return resolver_.Collate(c[0], collation); };
      EXPECT_TRUE(AgreeOn(s[1].Sql() + " < btrim" + first, s, [&](const Columns& c) {
        return resolver_.Operator("<", c[1], resolver_.Call("btrim", {collated(c)}));
      }));
      for (const char* name : {"lower", "upper", "initcap"}) {
        AgreeOn(name + first, s, [&](const Columns& c) { return resolver_.Call(name, {collated(c)}); });
      }
      AgreeOn("regexp_replace(" + first + ", '\\w', '', 'g')", s, [&](const Columns& c) {
        return resolver_.Call("regexp_replace", {collated(c), Literal("\\w"), Literal(""), Literal("g")});
      });
    }
  }
}

std::string RandomPattern(std::mt19937& random, int depth, std::string_view laziness) {
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return std::string(choices.begin()[random() % choices.size()]);
  };
  std::string pattern;
  for (size_t items = 1 + random() % 3; items > 0; --items) {
    pattern += depth > 0 && random() % 2 == 0
                   ? pick({"(", "(", "(?:"}) + RandomPattern(random, depth - 1, laziness) + ")"
                   : pick({"a", "b", "c", ".", "[ab]", "ab"});
    const std::string quantifier = pick({"", "", "", "*", "+", "?", "?", "{1,2}"});
    pattern +=
        quantifier + std::string(quantifier.empty() ? "" : laziness) + (items > 1 && random() % 5 == 0 ? "|" : "");
  }
  return pattern;
}

TEST_F(Constructs, RandomRegularExpressions) {
  size_t agreed = 0;
  for (size_t i = 0; i < 1500 * Effort(); ++i) {
    std::string text;
    for (size_t size = random_() % 8; size > 0; --size) text.push_back("aabbc"[random_() % 5]);
    const std::string pattern =
        (i % 7 == 0 ? "^" : "") + RandomPattern(random_, 2, i % 4 == 0 ? "?" : "") + (i % 5 == 0 ? "$" : "");
    const Samples s = {{Type::Of(kText), text}, {Type::Of(kText), pattern}};
    const std::string args = s[0].Sql() + ", " + s[1].Sql();
    agreed +=
        AgreeOn("regexp_match(" + args + ")", s, [&](const Columns& c) { return resolver_.Call("regexp_match", c); })
            ? 1
            : 0;
    AgreeOn("regexp_replace(" + args + ", '<\\&>', 'g')", s, [&](const Columns& c) {
      return resolver_.Call("regexp_replace", {c[0], c[1], Literal("<\\&>"), Literal("g")});
    });
  }
  EXPECT_GT(agreed, 400);
}

TEST_F(Constructs, KeyWordsAreQuoted) {
  const std::string answer = Ask("SELECT word FROM pg_get_keywords()");
  for (size_t at = 0; (at = answer.find('<', at) + 1) != 0;) {
    const Sample word{Type::Of(kText), answer.substr(at, answer.find('>', at) - at)};
    EXPECT_TRUE(AgreeOn("quote_ident(" + word.Sql() + ")", {word},
                        [&](const Columns& c) { return resolver_.Call("quote_ident", c); }));
  }
}

}  // namespace
}  // namespace viewkeeper
