#pragma once

#include <string>
#include <string_view>

#include "views/engine/view_reader.h"
#include "views/expr/resolve.h"

// The pieces that filters, `select` and `order` are made of. Each Take function removes what it reads from the front of
// `text`. Bad text throws a Failure.
namespace viewkeeper {

bool TakePrefix(std::string_view& text, std::string_view prefix);

// Text in double quotes, where a backslash escapes the next character, or else all up to one of `stops`.
std::string TakeWord(std::string_view& text, std::string_view stops);

// A column, and any -> and ->> steps into it.
struct FieldTerm {
  uint32_t column = 0;
  ExprPtr value;     // Over a frame that is the view's row.
  std::string name;  // That of the last member, or else of the column.

  bool is_column() const { return value->kind == Expr::Kind::kColumn; }
};

FieldTerm TakeField(std::string_view& text, const ViewInfo& view, const Resolver& resolver);

// Without the type's modifiers, which would round 1.005 into a match for 1.01. The value points into `text` or `arena`.
Value ParseColumnValue(const Field& column, std::string_view text, const Conventions& conventions, Arena& arena);

[[noreturn]] void RefuseSyntax(std::string_view expected, std::string_view rest, std::string hint);

}  // namespace viewkeeper
