#include "views/expr/functions/json_paths.h"

#include <algorithm>

#include "views/expr/function_table.h"
#include "views/expr/functions/json_path_walk.h"
#include "views/value/growth.h"

namespace viewkeeper {
namespace {

constexpr size_t kCachedPathsMax = 64;

// From the thread's cache, and valid until the next call.
const JsonPath& Parsed(Text text) {
  thread_local std::map<std::string, JsonPath, std::less<>> cache;
  if (const auto found = cache.find(text); found != cache.end()) return found->second;
  if (cache.size() == kCachedPathsMax) cache.clear();
  return cache.emplace(text, ParseJsonPath(text)).first->second;
}

void CheckPath(std::span<const ExprPtr> args) {
  if (args[1]->kind != Expr::Kind::kConstant) {
    Throw(MakeError(sqlstate::kNotSupported, "a JSON path that is not a constant is not supported")
              .WithHint("pass what varies in the vars argument"));
  }
  if (const std::optional<Text> text = ConstantText(args[1])) Parsed(*text);
}

// An operator has no variables, and is silent.
JsonPathQuery QueryOf(RowView args, EvalContext& context) {
  const bool is_operator = args.size() == 2;
  return {Parsed(args[1].bytes()), JsonView(args[0].bytes()), JsonView(is_operator ? "{}" : args[2].bytes()),
          is_operator || args[3].is_true(), context};
}

JsonPathQuery QueryOf(const Call& call) { return QueryOf({call.args, call.size()}, call.context); }

std::optional<bool> Exists(const Call& call) { return QueryOf(call).Exists(); }

std::optional<bool> Match(const Call& call) {
  const JsonPathQuery query = QueryOf(call);
  const std::vector<JsonView> items = query.Items();
  if (items.size() == 1 && items[0].kind() == JsonKind::kBoolean) return items[0].text() == "true";
  if (query.silent || (items.size() == 1 && items[0].kind() == JsonKind::kNull)) return std::nullopt;
  Throw(sqlstate::kNotOneJsonItem, "single boolean result is expected");
}

std::optional<JsonView> QueryFirst(const Call& call) {
  const std::vector<JsonView> items = QueryOf(call).Items();
  return items.empty() ? std::nullopt : std::optional(items[0]);
}

std::string QueryArray(const Call& call) {
  std::string array = "[";
  for (const JsonView item : QueryOf(call).Items()) {
    array.append(array.size() > 1 ? ", " : "").append(item.text());
    CheckGrowth(array.size());
  }
  return array + "]";
}

void QueryRows(const SetFunction& function, const Value* values, EvalContext& context,
               absl::FunctionRef<void(RowView)> emit) {
  const RowView args(values, function.args.size());
  if (std::ranges::any_of(args, &Value::is_null)) return;
  const std::vector<JsonView> items = QueryOf(args, context).Items();
  for (const JsonView item : items) {
    const Value value = Value::Bytes(item.text());
    emit({&value, 1});
  }
}

}  // namespace

void AddJsonPathFunctions(FunctionTable& table) {
  table.AddFor({"target jsonb, path text, vars jsonb={}, silent bool=false"},
               {
                   Definition("jsonb_path_exists($) bool", KernelOf<Exists>).CheckedBy(CheckPath),
                   Definition("jsonb_path_match($) bool", KernelOf<Match>).CheckedBy(CheckPath),
                   Definition("jsonb_path_query($) jsonb", QueryRows).CheckedBy(CheckPath),
                   Definition("jsonb_path_query_first($) jsonb", KernelOf<QueryFirst>).CheckedBy(CheckPath),
                   Definition("jsonb_path_query_array($) jsonb", KernelOf<QueryArray>).CheckedBy(CheckPath),
               });
  table.Add({
      Definition("@?(jsonb, text) bool", KernelOf<Exists>).CheckedBy(CheckPath),
      Definition("@@(jsonb, text) bool", KernelOf<Match>).CheckedBy(CheckPath),
      {"@@(text, text) bool"},
  });
}

}  // namespace viewkeeper
