#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "views/base/arena.h"
#include "views/engine/view_reader.h"
#include "views/expr/resolve.h"

namespace viewkeeper {

// Filters that each fix another column, to a value or to NULL, in the order of the columns.
using Pins = std::vector<RowFilter>;

// A condition on a view's rows.
struct Filter {
  ExprPtr test;                   // Over a frame that is the row.
  std::vector<RowFilter> bounds;  // They follow from the test, and an index may serve them.
  bool is_exact = false;          // There is one bound, and it is the test.
  // If present, the test holds exactly where one of these does.
  std::optional<std::vector<Pins>> choices;
};

// Reads filters as PostgREST spells them. Their values lie in the arena. Bad text throws a Failure.
class FilterParser {
 public:
  FilterParser(const ViewInfo& view, const Resolver& resolver, Arena& arena)
      : view_(view), resolver_(resolver), arena_(arena) {}

  // Adds the conditions that the parameter NAME=VALUE sets.
  void Parse(std::string_view name, std::string_view value, std::vector<Filter>& filters);

 private:
  struct Subject;

  std::vector<Filter> TakeGroup(std::string_view& text, int depth);
  Filter TakeMember(std::string_view& text, int depth);
  Filter TakeCondition(const Subject& subject, std::string_view& text);
  Filter TakeList(const Subject& subject, std::string_view& text);
  Filter Compare(const Subject& subject, std::string_view operation, const std::string& value);
  Filter Is(const Subject& subject, const std::string& value);
  Filter Connect(bool is_or, std::vector<Filter> members) const;
  Filter Negate(const Filter& filter) const;
  void CountPatterns(size_t patterns);

  const ViewInfo& view_;
  const Resolver& resolver_;
  Arena& arena_;
  size_t patterns_ = 0;
};

}  // namespace viewkeeper
