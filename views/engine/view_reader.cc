#include "views/engine/view_reader.h"

#include <algorithm>

#include "views/engine/view_scan.h"

namespace viewkeeper {
namespace {

void Raise(const Error& error) { Throw(error); }

}  // namespace

Result<ViewReader> ViewReader::Open(std::unique_ptr<StoreReader> store) {
  return Catch([&] {
    std::optional<StoredCatalog> catalog = StoredCatalog::Read(*store);
    if (!catalog)
      Throw(MakeError(sqlstate::kWrongState, "the data folder holds no views yet")
                .WithHint("start `viewkeeper run` or `replay` on it"));
    return ViewReader(std::move(store), std::make_shared<const StoredCatalog>(std::move(*catalog)));
  });
}

ViewReader::ViewReader(std::unique_ptr<StoreReader> store, std::shared_ptr<const StoredCatalog> catalog,
                       bool may_have_unplaced_errors)
    : store_(std::move(store)), catalog_(std::move(catalog)), may_have_unplaced_errors_(may_have_unplaced_errors) {}

std::span<const ViewInfo> ViewReader::views() const { return catalog_->views; }

const Conventions& ViewReader::conventions() const { return catalog_->conventions; }

int64_t ViewReader::schema_version() const { return catalog_->version; }

Result<size_t> ViewReader::FindView(std::string_view name) const {
  const auto found = std::ranges::find(catalog_->views, name, &ViewInfo::name);
  if (found != catalog_->views.end()) return static_cast<size_t>(found - catalog_->views.begin());
  std::string names;
  for (const ViewInfo& view : catalog_->views) names += (names.empty() ? "" : ", ") + view.name;
  return MakeError(sqlstate::kUndefinedTable, "there is no view named {}", name).WithHint("the views are: " + names);
}

ViewScan ViewReader::OpenScan(size_t view) { return {*store_, *catalog_, view, may_have_unplaced_errors_}; }

Result<StoreStatus> ViewReader::ReadStatus() {
  return Catch([&] { return StoredStatus::Read(*store_).Describe(*catalog_); });
}

Result<bool> ViewReader::Get(size_t view, RowView key, RowVisitor visit) {
  return Catch([&] {
    ViewScan scan = OpenScan(view);
    scan.VisitUnplacedErrors(Raise);
    return scan.Get(key, visit);
  });
}

Status ViewReader::Validate(size_t view, const RowRequest& request) {
  return Catch([&] { OpenScan(view).Validate(request); });
}

Result<RowPage> ViewReader::List(size_t view, const RowRequest& request, RowVisitor visit) {
  return Catch([&] {
    ViewScan scan = OpenScan(view);
    scan.VisitUnplacedErrors(Raise);
    return scan.List(request, visit, Raise);
  });
}

Result<std::vector<Error>> ViewReader::Errors(size_t view, size_t limit) {
  return Catch([&] {
    std::vector<Error> errors;
    const auto add = [&](const Error& error) {
      if (errors.size() < limit) errors.push_back(error);
    };
    ViewScan scan = OpenScan(view);
    scan.VisitUnplacedErrors(add);
    scan.VisitKeyErrors({}, limit, add);
    return errors;
  });
}

Status ViewReader::Dump(size_t view, RowVisitor visit, absl::FunctionRef<void(const Error&)> visit_error) {
  return Catch([&] {
    ViewScan scan = OpenScan(view);
    scan.VisitUnplacedErrors(visit_error);
    scan.List({}, visit, visit_error);
  });
}

}  // namespace viewkeeper
