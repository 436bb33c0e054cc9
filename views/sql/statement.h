#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"
#include "views/sql/parser_stack.h"
#include "views/sql/script.h"
#include "views/sql/syntax.h"

namespace viewkeeper::sql {

// A statement with its parse tree: the only caller of libpg_query. Make and destroy it inside RunOnParserStack.
class Statement {
 public:
  explicit Statement(StatementText source);  // Throws on a syntax error.

  const Node& root() const { return *tree_->stmts[0]->stmt; }
  const std::string& text() const { return source_.text; }
  // `location` is a byte offset from the tree; -1 stands for the statement's start.
  Position PositionOf(int location) const;

  // Where it stands among the files, and the schemas that its unqualified names are looked up in.
  size_t file = 0;
  size_t order = 0;
  std::vector<std::string> search_path = {"public"};

 private:
  struct FreeTree {
    void operator()(PgQuery__ParseResult* tree) const;
  };

  StatementText source_;
  std::unique_ptr<PgQuery__ParseResult, FreeTree> tree_;
};

// A token of a statement, to blame for an error.
struct Site {
  const Statement* statement = nullptr;
  int location = -1;

  std::string Place() const { return statement->PositionOf(location).ToString(); }
  Error Blame(std::string_view code, std::string message, std::string hint) const;
  [[noreturn]] void Fail(std::string_view code, std::string message, std::string hint) const;
  // Fails with "`what` is not supported".
  [[noreturn]] void Refuse(std::string_view what, std::string hint) const;
};

}  // namespace viewkeeper::sql
