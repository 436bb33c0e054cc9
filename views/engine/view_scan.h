#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/engine/read_path.h"

namespace viewkeeper {

// Reads one view's stored groups. Storage faults are thrown.
class ViewScan {
 public:
  using ErrorVisitor = absl::FunctionRef<void(const Error&)>;

  ViewScan(StoreReader& store, const StoredCatalog& catalog, size_t view, bool may_have_unplaced_errors = true);

  // The errors that belong to no known key, of this view and of those that it reads.
  void VisitUnplacedErrors(ErrorVisitor visit);

  // Among the first `limit` keys in error, the errors of those that the filters do not rule out.
  void VisitKeyErrors(const std::vector<RowFilter>& filters, size_t limit, ErrorVisitor visit);

  // Throws the key's error, if it has one.
  bool Get(RowView key, ViewReader::RowVisitor visit);

  // By the key's stored bytes, which need not be those of any key of this view.
  void GetStored(std::string_view view_key, ViewReader::RowVisitor visit, ErrorVisitor visit_error);

  void Validate(const RowRequest& request) const;
  RowPage List(const RowRequest& request, ViewReader::RowVisitor visit, ErrorVisitor visit_error);

  // Visits a row, or with `error` what is known of a key in error. Returns false to stop.
  using Walker = absl::FunctionRef<bool(RowView row, const Error* error)>;

  // Visits the stretch of an index, or else of the key, that RangeOf() gives, without testing the filters on its rows.
  // Keys in error are in no index, so a walk of one visits them all first. Says whether it got to the end.
  bool Walk(std::optional<uint32_t> index, Direction direction, const RowRequest& request, Walker visit);

 private:
  // Visits the rows of a group that the filters let through, or else its error. `visit` returns false to stop.
  bool VisitGroup(std::string_view store_key, std::string_view stored, const std::vector<RowFilter>& filters,
                  absl::FunctionRef<bool(RowView)> visit, ErrorVisitor visit_error);
  const std::string& LoadGroup(std::string_view view_key);
  Error ErrorOf(RowView row, uint64_t copies) const;

  StoreReader& store_;
  const StoredCatalog& catalog_;
  uint32_t id_;
  const ViewInfo& view_;
  const StoredCatalog::ViewPlace& place_;
  std::function<bool(RowView)> may_match_;  // That of the request being listed.
  std::string store_key_;
  std::string stored_;
  std::string row_;
  std::vector<Value> values_;
  bool may_have_unplaced_errors_;
  bool may_have_key_errors_ = true;
};

}  // namespace viewkeeper
