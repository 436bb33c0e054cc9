#pragma once

#include <absl/functional/function_ref.h>

#include "views/expr/evaluate.h"
#include "views/select/select_plan.h"
#include "views/select/statement_guard.h"

namespace viewkeeper {

// What a running SELECT has from its session.
class SelectEnvironment {
 public:
  virtual ~SelectEnvironment() = default;
  virtual ViewReader& snapshot() = 0;
  virtual void ReadTable(uint32_t relation, ViewReader::RowVisitor visit) = 0;
  virtual StatementGuard& guard() = 0;
  virtual const Conventions& conventions() const = 0;
  virtual int64_t now() const = 0;  // A timestamptz.
};

// Visits the result's rows until `visit` returns false. A row is valid during the call. Throws.
void RunSelect(const SelectPlan& plan, RowView parameters, SelectEnvironment& environment,
               absl::FunctionRef<bool(RowView)> visit);

// For a kernel that RunSelect() has called.
SelectEnvironment& EnvironmentOf(EvalContext& context);

}  // namespace viewkeeper
