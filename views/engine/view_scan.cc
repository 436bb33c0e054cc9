#include "views/engine/view_scan.h"

#include <algorithm>

#include "views/base/archive.h"
#include "views/base/attempt.h"
#include "views/table/entry_format.h"
#include "views/table/group_format.h"
#include "views/value/json_form.h"
#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

// Where a page starts: a store key, and how many of the equal rows under it the last page had.
using Bookmark = std::pair<std::string, uint64_t>;

Bookmark Resume(const std::string& after, ReadPath& path) {
  const Result<Bookmark> bookmark = Catch([&] { return Unpack<Bookmark>(after); });
  if (!bookmark.ok() || bookmark->first < path.range.begin || bookmark->first >= path.range.end) {
    Throw(MakeError(sqlstate::kBadParameter, "the page marker is not one of this request")
              .WithHint("start again from the first page"));
  }
  if (path.direction == Direction::kForward) {
    path.range.begin = bookmark->first;
  } else {
    path.range.end = bookmark->first + '\0';
  }
  return *bookmark;
}

}  // namespace

ViewScan::ViewScan(StoreReader& store, const StoredCatalog& catalog, size_t view, bool may_have_unplaced_errors)
    : store_(store),
      catalog_(catalog),
      id_(static_cast<uint32_t>(view)),
      view_(catalog.views[view]),
      place_(catalog.places[view]),
      may_have_unplaced_errors_(may_have_unplaced_errors) {}

void ViewScan::VisitUnplacedErrors(ErrorVisitor visit) {
  if (!may_have_unplaced_errors_) return;
  const auto visit_view = [&](uint32_t view) {
    store_key_ = SpaceKey(kUnplacedErrorSpace, UnplacedErrorsKey(catalog_.places[view].errors));
    if (!store_.Get(store_key_, stored_).OrThrow()) return;
    VisitStoredGroup(store_, store_key_, stored_, [&](const Entry& entry) {
      visit(Value::FailedFromBytes(entry.key)
                .error()
                .At("view " + catalog_.views[view].name)
                .WithHint("the row that causes this cannot be tied to one key, so every read of the view fails until "
                          "the source corrects it"));
      return true;
    });
  };
  visit_view(id_);
  std::ranges::for_each(place_.upstream, visit_view);
}

Error ViewScan::ErrorOf(RowView row, uint64_t copies) const {
  std::string place = "view " + view_.name;
  for (const uint32_t column : *view_.key) {
    place += fmt::format("{}{} = ", column == view_.key->front() ? " at " : ", ", view_.columns[column].name);
    AppendJson(view_.columns[column].type, row[column], catalog_.conventions, place);
  }
  Error error = copies > 1 ? MakeError(sqlstate::kUniqueViolation, "more than one row has this key")
                           : std::ranges::find_if(row, &Value::is_error)->error();
  return std::move(error).At(place).WithHint("it clears when the source's rows are corrected");
}

bool ViewScan::VisitGroup(std::string_view store_key, std::string_view stored, const std::vector<RowFilter>& filters,
                          absl::FunctionRef<bool(RowView)> visit, ErrorVisitor visit_error) {
  uint64_t copies = 0;
  bool wanted = false;
  const bool to_the_end = VisitStoredGroup(store_, store_key, stored, [&](const Entry& entry) {
    const BagEntry bag = BagEntry::Read(entry.value);
    Attempt::NoteRow(bag.row.size());
    DecodeRow(row_ = bag.row, values_);
    if (values_.size() < view_.columns.size())
      Throw(sqlstate::kCorruption, "a stored row of {} is too short", view_.name);
    const bool matches = MayMatch(view_, filters, values_) && (!may_match_ || may_match_(values_));
    wanted |= matches;
    copies += bag.copies;
    for (uint64_t copy = 0; !view_.key && matches && copy < bag.copies; ++copy) {
      if (copy > 0) Attempt::NoteRow(bag.row.size());
      if (!visit(values_)) return false;
    }
    return true;
  });
  if (!view_.key || !wanted) return to_the_end;
  if (copies == 1 && std::ranges::none_of(values_, &Value::is_error)) return visit(values_);
  visit_error(ErrorOf(values_, copies));
  return true;
}

const std::string& ViewScan::LoadGroup(std::string_view view_key) {
  store_key_ = SpaceKey(place_.rows, view_key);
  if (!store_.Get(store_key_, stored_).OrThrow())
    Throw(sqlstate::kCorruption, "an index of {} lists a key that is not stored", view_.name);
  return stored_;
}

void ViewScan::VisitKeyErrors(const std::vector<RowFilter>& filters, size_t limit, ErrorVisitor visit) {
  const std::unique_ptr<Cursor> errors = store_.Scan(SpaceRange(place_.errors), Direction::kForward);
  for (; limit > 0 && errors->Next().OrThrow(); --limit) {
    const std::string& stored = LoadGroup(errors->key().substr(kSpacePrefixBytes));
    VisitGroup(
        store_key_, stored, filters, [](RowView /*row*/) { return true; }, visit);
  }
}

bool ViewScan::Get(RowView key, ViewReader::RowVisitor visit) {
  store_key_ = SpaceKey(place_.rows);
  for (size_t i = 0; i < key.size(); ++i) AppendKey(view_.columns[(*view_.key)[i]].type, key[i], store_key_);
  if (!store_.Get(store_key_, stored_).OrThrow()) return false;
  const auto visit_row = [&](RowView row) {
    visit(row);
    return true;
  };
  return VisitGroup(store_key_, stored_, {}, visit_row, [](const Error& error) { Throw(error); });
}

void ViewScan::Validate(const RowRequest& request) const {
  ReadPath path = ChooseReadPath(view_, place_, request);
  if (!request.after.empty()) Resume(request.after, path);
}

void ViewScan::GetStored(std::string_view view_key, ViewReader::RowVisitor visit, ErrorVisitor visit_error) {
  store_key_ = SpaceKey(place_.rows, view_key);
  if (!store_.Get(store_key_, stored_).OrThrow() || TagOf(stored_) == ValueTag::kPart) return;
  VisitGroup(
      store_key_, stored_, {}, [&](RowView row) { return visit(row), true; }, visit_error);
}

RowPage ViewScan::List(const RowRequest& request, ViewReader::RowVisitor visit, ErrorVisitor visit_error) {
  ReadPath path = ChooseReadPath(view_, place_, request);
  const Bookmark start = request.after.empty() ? Bookmark() : Resume(request.after, path);
  may_match_ = request.may_match;
  // A key in error is in no index, yet its row might have been.
  if (path.by_index) VisitKeyErrors(request.filters, SIZE_MAX, visit_error);
  RowPage page;
  uint64_t left = request.limit;
  bool has_advanced = false;
  const auto pauses = [&] { return has_advanced && request.should_pause && request.should_pause(); };
  const std::unique_ptr<Cursor> cursor =
      path.range.begin < path.range.end ? store_.Scan(path.range, path.direction) : nullptr;
  while (cursor && !page.next && cursor->Next().OrThrow()) {
    if (!path.by_index && TagOf(cursor->value()) == ValueTag::kPart) continue;
    const uint64_t given_before = cursor->key() == start.first ? start.second : 0;
    uint64_t seen = 0;
    const auto end_page = [&] { page.next = Pack(Bookmark(cursor->key(), seen)); };
    if (pauses()) return end_page(), page;
    const auto visit_row = [&](RowView row) {
      if (seen >= given_before && (left == 0 || (seen > given_before && pauses()))) return end_page(), false;
      if (seen++ < given_before) return true;
      --left;
      has_advanced = true;
      visit(row);
      return true;
    };
    const std::string_view stored = path.by_index ? std::string_view(LoadGroup(cursor->value())) : cursor->value();
    VisitGroup(path.by_index ? std::string_view(store_key_) : cursor->key(), stored, request.filters, visit_row,
               [&](const Error& error) { left == 0 ? end_page() : visit_error(error); });
    has_advanced = true;
  }
  return page;
}

}  // namespace viewkeeper
