#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>
#include <vector>

#include "views/expr/evaluate.h"
#include "views/expr/resolve.h"

namespace viewkeeper {

// A function that returns rows, resolved for its arguments.
struct SetFunction {
  std::string name;
  std::vector<ExprPtr> args;  // Converted to the parameters' types.
  // A lone column that is named after the function takes the name of the FROM item's alias, if there is one.
  std::vector<Field> columns;
  // `args` may hold NULLs. A row lasts for the call of `emit`; its values lie in the context's arena or in `args`.
  // Throws as Evaluate does.
  void (*run)(const SetFunction& function, const Value* args, EvalContext& context,
              absl::FunctionRef<void(RowView)> emit) = nullptr;
};

bool IsSetFunction(std::string_view name);

// `declared_columns` is the column definition list, which only jsonb_to_recordset and its like take. Throws as the
// Resolver does.
SetFunction ResolveSetFunction(const Resolver& resolver, std::string_view name, std::vector<ExprPtr> args,
                               std::vector<Field> declared_columns);

}  // namespace viewkeeper
