#pragma once

#include <string>
#include <vector>

#include "views/expr/kernel.h"

namespace viewkeeper {

// A key with its modifiers, or one character of text.
struct Piece {
  std::string key;  // In upper case. Empty for text.
  Text written;
  bool compact = false;  // FM
  Text ordinal;          // TH or th
  bool quoted = false;
};

// The pieces of a template of to_char() or to_date(). Valid until the thread's next call.
const std::vector<Piece>& Template(Text format);

}  // namespace viewkeeper
