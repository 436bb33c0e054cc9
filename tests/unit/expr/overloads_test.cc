#include "views/expr/overloads.h"

#include <algorithm>

#include "tests/unit/expr/oracle.h"
#include "tests/unit/expr/samples.h"
#include "views/expr/function_table.h"
#include "views/value/key_codec.h"

namespace viewkeeper {
namespace {

using enum TypeId;
using Kind = Parameter::Kind;

std::string CallSql(const std::string& name, const std::vector<std::string>& args) {
  if (!IsLetter(name.front())) return (args.size() == 2 ? args.front() : "") + " " + name + " " + args.back();
  std::string list;
  for (size_t i = 0; i + (IsOrderedSetAggregate(name) ? 1 : 0) < args.size(); ++i)
    list += (i > 0 ? ", " : "") + args[i];
  const std::string call = fmt::format("\"{}\"({})", name, name == "count" && args.empty() ? "*" : list);
  return IsOrderedSetAggregate(name) ? call + " WITHIN GROUP (ORDER BY " + args.back() + ")" : call;
}

std::vector<std::string> SqlOf(const Samples& samples) {
  std::vector<std::string> sql;
  for (const Sample& sample : samples) sql.push_back(sample.Sql());
  return sql;
}

// The lists of argument types to try: each length that the overload takes, with each type that it is open to.
std::vector<std::vector<Type>> TypeLists(const Overload& overload) {
  const auto has = [&](auto... kinds) {
    return (... || (std::ranges::count(overload.parameters, kinds, &Parameter::kind) > 0));
  };
  std::vector<std::vector<Type>> lists;
  for (const Type& open : SampleTypes()) {
    if (has(Kind::kArray, Kind::kCompatibleArray) && !open.is_array) continue;
    if ((has(Kind::kEnum) && !open.Is(kEnum)) || (has(Kind::kNonArray) && open.is_array)) continue;
    std::vector<Type> types;
    for (const Parameter& parameter : overload.parameters) {
      if (parameter.fallback) lists.push_back(types);
      types.push_back(parameter.kind == Kind::kExact        ? parameter.type
                      : parameter.kind == Kind::kCompatible ? open.Element()
                                                            : open);
    }
    if (overload.variadic) lists.emplace_back(types).push_back(types.back());
    lists.push_back(types);
    if (std::ranges::count(overload.parameters, Kind::kExact, &Parameter::kind) == std::ssize(types)) break;
  }
  return lists;
}

class Overloads : public Oracle {
 protected:
  // Returns how many cases gave a result.
  int Try(const Overload& overload, const std::vector<Type>& types, size_t most) {
    const bool formats_number = overload.name == "to_char" && types[0].id <= kNumeric;
    std::vector<Samples> pools;
    pools.reserve(types.size());
    for (const Type& type : types)
      pools.push_back(SamplesFor(formats_number ? "to_char(number)" : overload.name, pools.size(), type));
    int agreed = 0;
    if (overload.definition.make != nullptr) {
      for (size_t i = 0; i < most / 3 + 3; ++i) agreed += TryAggregate(overload.name, pools, i % 6) ? 1 : 0;
      return agreed;
    }
    for (const Samples& args : Combine(pools, most, random_)) {
      const std::string sql = CallSql(overload.name, SqlOf(args));
      const auto call = [&](std::vector<ExprPtr> columns) { return resolver_.Call(overload.name, std::move(columns)); };
      agreed += (overload.function ? AgreeOn(sql, args, call) : TryRows(overload, sql, args)) ? 1 : 0;
    }
    return agreed;
  }

  bool TryRows(const Overload& overload, const std::string& sql, const Samples& args) {
    std::vector<Field> declared;
    if (overload.results[0].kind == Kind::kRecord) {
      declared = {
          {"a", Type::Of(kInt4)}, {"b", Type::Of(kText)}, {"c", Type::Of(kInt4).ArrayOf()}, {"d", Type::Of(kJsonb)}};
    }
    return Agree("SELECT * FROM " + sql + (declared.empty() ? "" : " AS t(a int, b text, c int[], d jsonb)"), [&] {
      const SetFunction function = ResolveSetFunction(resolver_, overload.name, Load(args), declared);
      EvalContext context = Context();
      std::vector<std::vector<Value>> rows;
      function.run(function, EvaluateAll(function.args).data(), context,
                   [&](RowView row) { rows.emplace_back(row.begin(), row.end()); });
      std::vector<Type> types;
      types.reserve(function.columns.size());
      for (const Field& column : function.columns) types.push_back(column.type);
      return Render(types, rows);
    });
  }

  bool TryAggregate(const std::string& name, const std::vector<Samples>& pools, size_t count) {
    const bool ordered = IsOrderedSetAggregate(name);
    const bool has_direct = ordered && pools.size() == 2;
    // The direct argument comes with the rows, so it is not checked unless there is one.
    if (has_direct) count = std::max<size_t>(count, 1);
    std::vector<Samples> rows(count + 1);  // The first only gives the types.
    std::vector<std::string> args;
    std::string values;
    for (Samples& row : rows) {
      for (const Samples& pool : pools) row.push_back(pool[random_() % pool.size()]);
      if (has_direct) row[0] = rows[0][0];
      values += values.empty() ? "(false" : ", (true";
      for (const Sample& sample : row) values += ", " + sample.Sql();
      values += ")";
    }
    for (size_t i = 0; i < pools.size(); ++i)
      args.push_back(has_direct && i == 0 ? rows[0][0].Sql() : fmt::format("column{}", i + 2));
    return Agree(fmt::format("SELECT {} FROM (VALUES {}) AS t WHERE column1", CallSql(name, args), values), [&] {
      const Aggregate aggregate = ResolveAggregate(resolver_, name, Load(rows[0]));
      std::vector<std::vector<Value>> inputs;
      for (size_t i = 1; i < rows.size(); ++i) {
        Load(rows[i]);
        inputs.push_back(EvaluateAll(aggregate.args));
      }
      const auto key = [&](const std::vector<Value>& input) {
        std::string bytes;
        if (ordered) AppendKey(aggregate.args.back()->type, input.back(), bytes);
        return bytes;
      };
      std::ranges::stable_sort(inputs, {}, key);
      EvalContext context = Context();
      const std::unique_ptr<Accumulator> accumulator = aggregate.make(aggregate);
      for (int pass = 0; pass < 2; ++pass) {  // The second shows that Reset() forgets the first.
        accumulator->Reset();
        for (const std::vector<Value>& input : inputs) accumulator->Add(input.data(), context);
      }
      return Render({aggregate.type}, {{accumulator->Finish(context)}});
    });
  }

  std::vector<Value> EvaluateAll(const std::vector<ExprPtr>& exprs) {
    EvalContext context = Context();
    std::vector<Value> values;
    values.reserve(exprs.size());
    for (const ExprPtr& expr : exprs) values.push_back(Evaluate(*expr, context));
    return values;
  }

  void TryAll(bool (*wanted)(const Overload&)) {
    for (const auto& [name, overloads] : FunctionTable::Get().all()) {
      for (const Overload& overload : overloads) {
        // Records have no literals. Constructs.Records covers them.
        if (overload.is_refused() || !wanted(overload) ||
            std::ranges::count(overload.parameters, Kind::kRecord, &Parameter::kind) > 0)
          continue;
        const std::vector<std::vector<Type>> lists = TypeLists(overload);
        const size_t most = Effort() * std::max<size_t>((overload.is_operator() ? 60 : 200) / lists.size(), 12);
        int agreed = 0;
        for (const std::vector<Type>& types : lists) agreed += Try(overload, types, most);
        EXPECT_GT(agreed, 0) << name << " over " << lists.back().size() << " arguments never gave a result";
      }
    }
  }

  std::mt19937 random_{static_cast<uint32_t>(Effort())};
};

TEST_F(Overloads, EachAgreesWithPostgres) {
  TryAll([](const Overload&) { return true; });
}

TEST_F(Overloads, EachAgreesInAZoneWithSummerTime) {
  UseTimeZone("America/Sao_Paulo");
  TryAll([](const Overload& overload) {
    const auto zoned = [](const Parameter& parameter) { return parameter.type.id == kTimestampTz; };
    return std::ranges::any_of(overload.parameters, zoned) || zoned(overload.results[0]);
  });
}

// Whatever mix of types we accept, PostgreSQL accepts too, and gives the same type.
TEST_F(Overloads, AreChosenAsInPostgres) {
  Samples nulls = {{}};
  for (const Type& type : SampleTypes()) nulls.push_back({type});
  std::vector<Samples> cases = Combine({nulls, nulls}, SIZE_MAX, random_);
  for (const Sample& sample : nulls) cases.push_back({sample});
  for (const auto& entry : FunctionTable::Get().all()) {
    const std::string& name = entry.first;
    for (const Samples& args : cases) {
      if (IsOrderedSetAggregate(name)) continue;
      const Result<BoundCall> call = Catch([&] { return BindCall(resolver_, name, Load(args)); });
      const std::string sql = "SELECT " + CallSql(name, SqlOf(args)) + " LIMIT 0";
      if (!call.ok() || call->results.size() != 1) continue;
      // PostgreSQL has further types, among which literals alone may not be enough to choose.
      if (args.front().type.Is(kUnknown) && args.back().type.Is(kUnknown) && Ask(sql) == "error 42725") continue;
      Agree(sql, [&] { return Render(call->results, {}); });
    }
  }
}

}  // namespace
}  // namespace viewkeeper
