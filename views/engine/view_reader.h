#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "views/catalog/catalog.h"
#include "views/engine/store_status.h"
#include "views/store/store.h"

namespace viewkeeper {

struct StoredCatalog;
class ViewScan;

struct ViewInfo {
  std::string name;
  std::vector<Field> columns;
  std::optional<std::vector<uint32_t>> key;  // Absent if equal rows may repeat. Empty if there is at most one row.
  std::vector<ViewIndex> indexes;
};

struct RowFilter {
  enum class Op : uint8_t { kEq, kNotEq, kLess, kLessOrEq, kGreater, kGreaterOrEq, kIsNull, kIsNotNull };

  uint32_t column = 0;
  Op op = Op::kEq;
  Value value;  // Of the column's type, and not NULL. Unused by the two tests for NULL.
};

struct RowRequest {
  std::vector<RowFilter> filters;
  // Must be an order that the key or an index gives, forwards or backwards, after any columns that filters pin to one
  // value. If empty, rows come in the order of the key or index that serves the filters best.
  std::vector<IndexColumn> order;
  uint64_t limit = UINT64_MAX;
  std::string after;  // RowPage::next of the same request's previous page.
  // A further test, of the rows that pass the filters. One that holds an error should pass unless its other values
  // rule it out.
  std::function<bool(RowView)> may_match;
  // Asked after each row that is looked at. If it says so, the page ends there, though it may be empty.
  std::function<bool()> should_pause;
};

struct RowPage {
  std::optional<std::string> next;  // Opaque bytes. Absent on the last page.
};

// Reads one commit, whatever is written meanwhile. One thread at a time.
//
// An error in a view's SQL is returned, with PostgreSQL's SQLSTATE, by the reads that could include its key. A request
// that cannot be served has sqlstate::kBadParameter, but so may a view's error: Validate() tells them apart.
class ViewReader {
 public:
  using RowVisitor = absl::FunctionRef<void(RowView)>;  // The row is valid during the call.

  // Needs no schema files: the store describes its views.
  static Result<ViewReader> Open(std::unique_ptr<StoreReader> store);
  // Unless `may_have_unplaced_errors`, reads do not look for errors that belong to no key.
  ViewReader(std::unique_ptr<StoreReader> store, std::shared_ptr<const StoredCatalog> catalog,
             bool may_have_unplaced_errors = true);

  std::span<const ViewInfo> views() const;
  const Conventions& conventions() const;
  int64_t schema_version() const;  // Positions of views hold only within one.
  // An unknown name has sqlstate::kUndefinedTable, and a hint that lists the views.
  Result<size_t> FindView(std::string_view name) const;

  Result<StoreStatus> ReadStatus();

  // Says whether the row exists. Requires: the view has a key, and `key` a value of each key column's type.
  Result<bool> Get(size_t view, RowView key, RowVisitor visit);

  Status Validate(size_t view, const RowRequest& request);
  Result<RowPage> List(size_t view, const RowRequest& request, RowVisitor visit);

  // Up to `limit` of the view's errors, without reading its rows.
  Result<std::vector<Error>> Errors(size_t view, size_t limit);

  // Every row that has no error, in key order, and every error.
  Status Dump(size_t view, RowVisitor visit, absl::FunctionRef<void(const Error&)> visit_error);

  // For those who plan their own paths. It must not outlive the reader.
  ViewScan OpenScan(size_t view);

  // The commit's own bytes, for those who copy them or keep records of their own.
  StoreReader& store() { return *store_; }

 private:
  friend class FeedReader;

  std::unique_ptr<StoreReader> store_;
  std::shared_ptr<const StoredCatalog> catalog_;
  bool may_have_unplaced_errors_;
};

}  // namespace viewkeeper
