#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/engine/view_reader.h"
#include "views/expr/resolve.h"

namespace viewkeeper {

// Writes a view's rows as JSON objects: whole, or with the members that `select` names. Faults throw a Failure.
class Projection {
 public:
  Projection(const ViewInfo& view, const Conventions& conventions) : view_(view), conventions_(conventions) {}

  // `terms` is PostgREST's [ALIAS:]COLUMN[->MEMBER...] or *, separated by commas.
  void Select(std::string_view terms);

  void Append(RowView row, std::string& out);

 private:
  void Add(std::string name, ExprPtr value);

  const ViewInfo& view_;
  const Conventions& conventions_;
  std::vector<Field> members_;  // Empty for the whole row.
  std::vector<ExprPtr> values_;
  Arena arena_;
};

}  // namespace viewkeeper
