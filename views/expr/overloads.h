#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "views/expr/function_table.h"

namespace viewkeeper {

// An overload with the types that it takes and gives in one call.
struct Choice {
  const Overload* overload = nullptr;
  std::vector<Type> parameters;
  std::vector<Type> results;
};

// By the rules of the chapter "Type Conversion" in PostgreSQL's manual. Throws unless exactly one overload is best.
Choice ChooseOverload(std::string_view name, const std::vector<Type>& args);

struct BoundCall {
  const Overload* overload = nullptr;
  std::vector<ExprPtr> args;  // Converted, and with the defaults of those left out.
  std::vector<Type> results;
};

BoundCall BindCall(const Resolver& resolver, std::string_view name, std::vector<ExprPtr> args);

std::vector<Type> TypesOf(std::span<const ExprPtr> values);

// The type that a mix of `types` is converted to, if they are of one category. Text if all are unknown.
std::optional<Type> PickCommonType(std::span<const Type> types);

// Throws unless the type has an equality and an order, which json lacks.
void RequireOrder(const Type& type);
inline void RequireOrderOfFirst(std::span<const ExprPtr> args) { RequireOrder(args[0]->type); }

}  // namespace viewkeeper
