#include <gtest/gtest.h>

#include "views/expr/evaluate.h"
#include "views/expr/resolve.h"
#include "views/expr/set_function.h"

// What the planner relies on, and what is refused, neither of which PostgreSQL can tell.

namespace viewkeeper {
namespace {

using enum TypeId;

const Resolver kResolver{Conventions()};

ExprPtr Column(TypeId id, Slot slot = 0) { return MakeColumn({id}, slot); }
ExprPtr Literal(std::string_view text) { return MakeConstant({}, Value::Bytes(text)); }
ExprPtr Number(int64_t number) { return MakeConstant({kInt4}, Value::Int(number)); }
ExprPtr Cast(ExprPtr value, TypeId id) { return kResolver.Cast(std::move(value), {id}, CastContext::kExplicit); }

std::string Show(const ExprPtr& expr) {
  return Describe(*expr, [](const Expr& column) { return fmt::format("c{}", column.slot); });
}

std::string Refusal(std::string_view name, std::vector<ExprPtr> args) {
  const Result<ExprPtr> call = Catch([&] { return kResolver.Call(name, std::move(args)); });
  return call.ok() ? "accepted" : call.error().sqlstate + " " + call.error().ToString();
}

TEST(Resolver, ComparesBareColumnsWhereKeysAgree) {
  for (const ExprPtr& equality :
       {kResolver.Operator("=", Column(kInt2), Column(kInt8, 1)),
        kResolver.Operator("=", Cast(Column(kInt4), kInt8), Column(kInt8, 1)),
        kResolver.Operator("=", Column(kVarchar), Column(kText, 1)),
        kResolver.Operator("=", Cast(Column(kVarchar), kText), Cast(Column(kVarchar, 1), kText))}) {
    EXPECT_EQ(Show(equality), "(c0 = c1)");
    EXPECT_TRUE(IsKeyEquality(*equality));
  }
  EXPECT_EQ(Show(kResolver.Operator("=", Column(kInt4), Column(kNumeric, 1))), "(c0::numeric = c1)");
  EXPECT_FALSE(IsKeyEquality(*kResolver.Operator("<", Column(kInt4), Column(kInt4, 1))));
  const ExprPtr collated = MakeColumn(kResolver.Collated({kText}, "pt-BR-x-icu"), 0);
  EXPECT_FALSE(IsKeyEquality(*kResolver.Operator("=", collated, Column(kText, 1))));
  EXPECT_TRUE(IsKeyEquality(*kResolver.Operator("=", collated, Literal("a"))));
}

TEST(Resolver, TellsExpressionsApart) {
  const ExprPtr narrow = kResolver.Operator("*", Column(kInt4), Number(2));
  const ExprPtr wide = kResolver.Operator("*", Cast(Column(kInt4), kInt8), Number(2));
  EXPECT_TRUE(SameExpr(*narrow, *kResolver.Operator("*", Column(kInt4), Literal("2"))));
  EXPECT_FALSE(SameExpr(*narrow, *wide));
  EXPECT_NE(Show(narrow), Show(wide));
  EXPECT_NE(Show(kResolver.Record({narrow}, {"a"})), Show(kResolver.Record({narrow}, {"b"})));
  EXPECT_EQ(Cast(narrow, kInt4), narrow);
}

TEST(Resolver, FoldsConstantsUnlessThatFails) {
  EXPECT_EQ(Show(kResolver.Operator("/", Number(6), Number(3))), "2");
  EXPECT_EQ(Show(kResolver.Operator("/", Number(6), Number(0))), "(6 / 0)");
}

TEST(Resolver, ReadsTheClockOnlyThroughNow) {
  EXPECT_EQ(Show(kResolver.Call("age", {Column(kTimestamp)})), "age(now()::date::timestamp without time zone, c0)");
  EXPECT_NE(Refusal("random", {}).find("volatile"), std::string::npos);
  EXPECT_TRUE(Refusal("<", {Column(kTimestampTz), Literal("now")}).starts_with("0A000"));
  EXPECT_TRUE(Refusal("date", {Cast(Literal("today"), kText)}).starts_with("0A000"));
}

TEST(Resolver, RefusesBadConstantsBeforeAnyRow) {
  EXPECT_TRUE(Refusal("~", {Column(kText), Literal("(a)\\1")}).starts_with("0A000 a back reference"));
  EXPECT_TRUE(Refusal("~", {Column(kText), Literal("a \\mword")}).starts_with("0A000"));
  EXPECT_EQ(Refusal("~", {Column(kText), Literal("a.*?b.*")}), "accepted");
  EXPECT_TRUE(Refusal("substring", {Column(kText), Literal("a.*?b.*")}).starts_with("0A000 a lazy quantifier"));
  EXPECT_TRUE(Refusal("to_char", {Column(kDate), Literal("TMMonth")}).starts_with("0A000"));
  EXPECT_TRUE(Refusal("to_char", {Column(kNumeric), Literal("L999")}).starts_with("0A000"));
  EXPECT_TRUE(Refusal("timezone", {Literal("Mars/Base"), Column(kTimestamp)}).starts_with("22023"));
  EXPECT_TRUE(Refusal("+", {Column(kText), Number(1)}).starts_with("42883 operator does not exist: text + integer"));
}

TEST(Resolver, ArrangesNamedArguments) {
  const std::vector<ExprPtr> args = kResolver.ArrangeNamed("make_interval", {Number(1), Number(3)}, {"", "days"});
  EXPECT_EQ(Show(kResolver.Call("make_interval", args)), "'1 year 3 days'::interval");
  EXPECT_THROW(kResolver.ArrangeNamed("make_interval", {Number(1)}, {"eons"}), Failure);
}

TEST(Resolver, FollowsTheLocale) {
  const Resolver turkish(Conventions::Make("UTC", "tr").OrThrow());
  EXPECT_EQ(turkish.Call("upper", {Literal("i")})->constant.bytes(), "İ");
  EXPECT_TRUE(turkish.Operator("<", Literal("a"), Literal("B"))->constant.is_true());
  EXPECT_FALSE(kResolver.Operator("<", Literal("a"), Literal("B"))->constant.is_true());
}

TEST(Evaluate, LimitsWhatOneCallMakes) {
  Arena arena;
  EvalContext context{arena, kResolver.conventions()};
  for (const ExprPtr& call : {kResolver.Call("repeat", {Literal("ab"), Number(INT32_MAX)}),
                              kResolver.Call("lpad", {Literal("a"), Number(INT32_MAX)})}) {
    EXPECT_EQ(Catch([&] { return Evaluate(*call, context); }).error().sqlstate, sqlstate::kLimitExceeded);
  }
  const SetFunction series = ResolveSetFunction(kResolver, "generate_series", {Number(1), Number(INT32_MAX)}, {});
  const Value args[] = {Value::Int(1), Value::Int(INT32_MAX), Value::Int(1)};
  EXPECT_EQ(Catch([&] { series.run(series, args, context, [](RowView) {}); }).error().sqlstate,
            sqlstate::kLimitExceeded);
}

TEST(Evaluate, RaisesAStoredErrorOnlyIfItIsRead) {
  Arena arena;
  Value frame[] = {Value::Failed(MakeError("22012", "division by zero"), arena), Value::Int(7)};
  EvalContext context{arena, kResolver.conventions(), frame};
  EXPECT_EQ(Evaluate(*kResolver.Coalesce({Column(kInt4, 1), Column(kInt4, 0)}), context).as_int(), 7);
  EXPECT_EQ(Catch([&] { return Evaluate(*Column(kInt4), context); }).error().message, "division by zero");
}

}  // namespace
}  // namespace viewkeeper
