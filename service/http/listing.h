#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "service/http/row_query.h"

namespace viewkeeper {

// The rows that a URL asks for, read from one commit in short slices, between which a worker can serve others.
// A fault of the request throws a Failure or an HttpFailure with a status of 400; a fault of the view, one of 500.
class Listing {
 public:
  using Clock = std::chrono::steady_clock;

  struct Terms {
    uint64_t rows_default = 0;
    uint64_t rows_max = 0;
    std::string_view separator;   // Goes between rows.
    std::string_view terminator;  // Goes after each.
    Clock::time_point start;
    std::chrono::seconds time{};
  };

  Listing(ViewReader reader, size_t view, std::span<const Target::Parameter> parameters, const Terms& terms);

  const ReadOptions& options() const { return options_; }

  // Appends rows until the list ends, a few milliseconds have passed, or `out` has reached `bytes`.
  void ReadSlice(std::string& out, size_t bytes);

  bool is_done() const { return rows_left_ == 0 || !has_more(); }
  // Whether rows may follow those that were read, and from where.
  bool has_more() const { return place_.probe < probes_.size(); }
  const ListPlace& place() const { return place_; }

 private:
  void Aim(const Pins& probe);
  bool ReadByKey(std::string& out);
  void ReadRange(std::string& out);
  bool MayMatch(RowView row);
  void Append(RowView row, std::string& out);
  Clock::time_point CheckTime() const;

  ViewReader reader_;
  const size_t view_;
  const ViewInfo& info_;
  const Terms terms_;
  ReadOptions options_;
  Arena values_;   // Those of the filters.
  Arena scratch_;  // For one row.
  std::vector<ExprPtr> tests_;
  std::vector<RowFilter> bounds_;
  std::vector<Pins> probes_;
  RowRequest request_;  // For the probe at place_.
  ListPlace place_;
  uint64_t rows_left_ = 0;
  bool has_rows_ = false;
};

}  // namespace viewkeeper
