#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "views/expr/kernel.h"
#include "views/expr/resolve.h"

// What the parts of the Resolver share.

namespace viewkeeper {

// A call of constants becomes a constant, unless that raises an error: no row may ever reach it.
ExprPtr MakeCall(const Resolver& resolver, std::shared_ptr<const Function> function, Type type,
                 std::vector<ExprPtr> args);
ExprPtr MakeCall(const Resolver& resolver, Function function, Type type, std::vector<ExprPtr> args);

// A function that applies an expression to values of its own choosing, such as each element of an array.
struct Applier : Function {
  ExprPtr inner;  // Over slots 0 and 1.
};

ExprPtr MakeApplierCall(const Resolver& resolver, Function function, ExprPtr inner, Type type,
                        std::vector<ExprPtr> args);
// For an Applier's kernel.
Value ApplyInner(const Call& call, Value first, Value second = {});

// The kernel of a cast that changes the type but not the value.
Value Unchanged(const Expr& call, const Value* args, EvalContext& context);

// Whether the types differ in no more than modifiers and collation.
bool SameBaseType(const Type& left, const Type& right);

// The collation that PostgreSQL derives for a call with these arguments.
std::string DeriveCollation(const Resolver& resolver, std::span<const ExprPtr> args);
// Types other than text stay as they are.
Type WithCollation(Type type, std::string_view collation);
ExprPtr WithCollation(const Resolver& resolver, ExprPtr value, std::string_view collation);

}  // namespace viewkeeper
