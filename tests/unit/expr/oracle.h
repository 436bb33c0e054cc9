#pragma once

#include <absl/functional/function_ref.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "views/expr/evaluate.h"
#include "views/expr/resolve.h"

namespace viewkeeper {

// One argument of a case: its type and its text.
struct Sample {
  Type type;
  std::optional<std::string> text;

  std::string Sql() const;
};

using Samples = std::vector<Sample>;

// Compares what we compute with what a real PostgreSQL does, in a C.UTF-8 database made for the test program.
class Oracle : public testing::Test {
 protected:
  void SetUp() override;
  void UseTimeZone(const std::string& name);

  // The columns' types, and then each row's values; or an SQLSTATE.
  static std::string Ask(const std::string& sql);
  std::string Render(const std::vector<Type>& types, const std::vector<std::vector<Value>>& rows) const;

  // Fails the test unless `compute` gives what `sql` does, or refuses to. Returns whether both gave a result.
  bool Agree(const std::string& sql, absl::FunctionRef<std::string()> compute);
  // For an expression, which `build` makes of a column for each sample, so that nothing is folded.
  bool AgreeOn(const std::string& sql, const Samples& samples, absl::FunctionRef<ExprPtr(std::vector<ExprPtr>)> build);

  // Puts the samples in the frame. One of unknown type becomes a literal.
  std::vector<ExprPtr> Load(const Samples& samples);
  EvalContext Context() { return {arena_, resolver_.conventions(), frame_.data()}; }

  Resolver resolver_{Conventions()};

 private:
  Arena arena_;
  std::vector<Value> frame_;
};

}  // namespace viewkeeper
