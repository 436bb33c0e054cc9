#pragma once

#include <algorithm>
#include <map>
#include <utility>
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

// Runs blocks for a client rather than for maintenance. Their input may be far larger than memory, so a row, and what
// is computed from it, lasts only while its sink is called: an operator copies what it keeps, and accounts for it.
class Host {
 public:
  virtual ~Host() = default;
  // Gives the rows of a step of kind kView.
  virtual bool Scan(const Step& step, Sink sink) = 0;
  // Called in every loop. Throws to end the statement.
  virtual void Tick() = 0;
  // Notes a change in the memory held. Throws at the limit, but only if `bytes` is positive.
  virtual void Charge(ptrdiff_t bytes) = 0;
};

// The memory that one operator holds for a host. Without one it does nothing.
class Holding {
 public:
  explicit Holding(Host* host) : host_(host) {}
  Holding(Holding&& other) noexcept : host_(other.host_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~Holding() { Set(0); }

  void Set(size_t bytes) {
    if (host_ != nullptr && bytes != bytes_)
      host_->Charge(static_cast<ptrdiff_t>(bytes - std::exchange(bytes_, bytes)));
  }

 private:
  Host* host_;
  size_t bytes_ = 0;
};

// What the operators of one stage share while it runs. It has either a database or a host.
struct Machine {
  Database* database = nullptr;
  ClockedContext context;
  std::map<uint32_t, const ValueTable*> work_tables;
  Host* host = nullptr;

  void Tick() const {
    if (host != nullptr) host->Tick();
  }
  // The value, made to last as long as `arena`, which was the context's before its row was read.
  Value Keep(Value value, Arena& arena) const { return host != nullptr ? value.CopyTo(arena) : value; }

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
