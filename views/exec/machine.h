#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "views/plan/clock.h"
#include "views/table/database.h"

namespace viewkeeper {

// Called with a row in the frame. Returns false when no more rows are wanted.
using Sink = absl::FunctionRef<bool()>;
// Feeds a sink, and says whether it got to the end.
using RowSource = absl::FunctionRef<bool(Sink)>;

// Rows of equal width, side by side.
struct ValueTable {
  size_t width = 0;
  size_t rows = 0;
  std::vector<Value> values;

  RowView operator[](size_t row) const { return RowView(values).subspan(row * width, width); }
  void Add(RowView row) {
    values.insert(values.end(), row.begin(), row.end());
    ++rows;
  }
};

// What the operators of one stage share while it runs.
struct Machine {
  Database& database;
  ClockedContext context;
  std::map<uint32_t, const ValueTable*> work_tables;

  Value operator()(const ExprPtr& expr) { return Evaluate(*expr, context); }
  Value& operator[](Slot slot) { return context.frame[slot]; }

  bool AllHold(const std::vector<ExprPtr>& tests) {
    for (const ExprPtr& test : tests) {
      if (!(*this)(test).is_true()) return false;
    }
    return true;
  }

  // Says whether the key can find anything.
  bool EncodeKey(const std::vector<KeyPart>& parts, std::string& key) {
    key.clear();
    for (const KeyPart& part : parts) {
      const Value value = (*this)(part.value);
      if (value.is_null() && !part.null_matches) return false;
      AppendKey(part.value->type, value, key);
    }
    return true;
  }
};

}  // namespace viewkeeper
