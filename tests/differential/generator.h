#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/differential/trial.h"

namespace viewkeeper::differential {

// Something that an expression can read: a column or, after grouping, a key, an aggregate or a window function.
struct Term {
  std::string sql;
  char kind;
  int ids_of = -1;        // The table whose ids it holds, kAnyIds, or -1.
  bool poisoned = false;  // It is a table's `qty`.
  bool local = false;     // Subqueries may not read it.
};

inline constexpr int kAnyIds = 100;

struct Scope {
  std::vector<Term> terms;
  std::vector<std::string> identity;  // Rows that agree in all of these cannot be told apart.
  const Scope* outer = nullptr;
};

// What is asked of a query. Its columns are c0, c1 and so on.
struct Shape {
  std::string kinds;
  bool respelled = false;  // Equal values must be written alike.
  bool one_row = false;    // At most.
  bool ordered = false;
  bool failing = false;  // One more column fails on poison, whatever the order of evaluation.
};

// Writes random views whose rows SQL determines fully: whatever depends on an order gets a total one.
class Generator {
 public:
  Generator(Dice& dice, const Tables& tables) : dice_(dice), tables_(tables) {}

  TrialView Next();
  // Lets later views read the last one.
  void Keep() { named_.push_back(last_); }

 private:
  struct Named {
    std::string name;
    std::string kinds;
    bool may_fail = false;
  };

  // random_expression.cc
  std::string Expression(char kind, const Scope& scope, int depth);
  std::string Leaf(char kind, const Scope& scope);
  const Term* Pick(char kind, const Scope& scope);
  std::string Fill(std::string_view pattern, const Scope& scope, int depth, const std::string& over = "");
  std::string Subquery(char kind, const Scope& scope);
  std::string Failing(const Scope& scope);
  std::string Condition(const Scope& scope);
  std::string Link(const Scope& left, const Scope& right);
  std::string Aggregate(char kind, const Scope& scope, const std::string& over);
  std::string Ordering(const Scope& scope);
  std::string TotalOrdering(const Scope& scope);
  std::string Frame(const std::string& mode, const char* near, const char* far);
  void AddWindows(Scope& scope, const std::string& kinds);
  static std::string Respelled(char kind, const std::string& sql);

  // random_query.cc
  std::string Query(const Shape& shape, const Scope* outer);
  std::string With(const Shape& shape, const Scope* outer);
  std::string Recursion(const std::string& name);
  std::string SetOperation(Shape shape, const Scope* outer);
  std::string Values(const Shape& shape, const Scope* outer);
  std::string TopOfEachGroup(const Shape& shape, const Scope* outer);
  std::string Select(const Shape& shape, const Scope* outer);
  std::string FromWhere(Scope& scope);
  std::string Join(Scope& scope, bool is_second);
  std::string Item(Scope& item, const Scope* visible);
  size_t NextTable();
  std::string Table(Scope& item, size_t table);
  std::string SetFunction(Scope& item, const Scope& visible);
  std::string Derived(Scope& item, const std::string& sql, const std::string& kinds);
  std::string GroupBy(Scope& scope, const Shape& shape, std::vector<std::string>& outputs);
  std::string DeclareFunction(const std::string& returns, const std::string& columns, const Shape& shape);
  std::string RandomKinds(size_t most);
  const Term& LeadingId(const Scope& scope);
  std::string NewName(const char* prefix) { return prefix + std::to_string(++names_); }

  Dice& dice_;
  const Tables& tables_;
  std::vector<Named> named_;
  Named last_;
  int names_ = 0;
  // Of the view being written.
  std::string prelude_;
  bool ordinary_ = false;  // It mostly follows foreign keys, as people do.
  int budget_ = 0;         // How many more tables and queries it may hold.
  size_t last_table_ = 0;
  bool may_fail_ = false;
  bool reads_failing_view_ = false;
};

}  // namespace viewkeeper::differential
