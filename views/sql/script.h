#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace viewkeeper::sql {

// A place in a file. Columns count characters.
struct Position {
  std::string path;
  size_t line = 1;
  size_t column = 1;

  Position After(std::string_view text) const;
  std::string ToString() const;
};

// One statement, without its semicolon and the comments around it.
struct StatementText {
  std::string text;
  Position start;
};

// Cuts a script into statements as psql does, leaving out a byte-order mark, backslash lines and COPY data. Throws
// on text that is not UTF-8 and on a statement too large to parse safely.
std::vector<StatementText> SplitScript(std::string_view script, Position start);

// The query of a CREATE [MATERIALIZED] VIEW statement that has been parsed.
std::string_view ViewQueryText(std::string_view statement);

}  // namespace viewkeeper::sql
