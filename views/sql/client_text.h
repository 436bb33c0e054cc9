#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"

// What can be learnt of a client's SQL from its tokens alone, at a small part of the cost of parsing it.

namespace viewkeeper::sql {

// Removes the first statement from `text`, and returns it without its semicolon and the comments around it. Empty if
// there is none.
std::string_view TakeStatement(std::string_view& text);

struct Literal {
  bool is_text = false;
  int64_t number = 0;
  std::string_view text;  // Between its quotes.
};

// Writes a SELECT with $1, $2... in place of the integers and strings that it compares with or lists after IN, so that
// statements which differ only in those share a plan. Says whether it replaced any.
bool ExtractLiterals(std::string_view statement, std::string& general, std::vector<Literal>& literals);

// Throws on a statement that is too large to parse. Returns the highest N of any $N.
size_t CheckStatementSize(std::string_view statement);

// An error's place as a character of the client's text, counting from 1.
std::string PlaceAtCharacter(size_t character);
std::optional<uint32_t> CharacterOf(const Error& error);

}  // namespace viewkeeper::sql
