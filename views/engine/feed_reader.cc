#include "views/engine/feed_reader.h"

#include <algorithm>
#include <charconv>

#include "views/engine/view_scan.h"
#include "views/maintain/feed_format.h"
#include "views/value/json_form.h"
#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

constexpr size_t kPageBytes = size_t{64} << 10;
constexpr uint64_t kPageRowsMax = 256;

void PassOver(const Error& /*error*/) {}

class ChangeDecoder {
 public:
  explicit ChangeDecoder(const ViewInfo& view) : view_(view) {}

  ViewChange Decode(const RowChange& change) {
    return {Row(change.before, before_), Row(change.after, after_), change.failed};
  }

  std::string scratch;

 private:
  RowView Row(std::string_view bytes, std::vector<Value>& values) const {
    DecodeRow(bytes, values);
    if (!values.empty() && values.size() != view_.columns.size())
      Throw(sqlstate::kCorruption, "a stored change of {} has the wrong columns", view_.name);
    return values;
  }

  const ViewInfo& view_;
  std::vector<Value> before_;
  std::vector<Value> after_;
};

}  // namespace

std::optional<FeedId> FeedId::Parse(std::string_view text) {
  FeedId id;
  const char* next = text.data();
  const char* end = next + text.size();
  const auto read = [&](auto& number, int base) {
    next = std::from_chars(next, end, number, base).ptr;
    if (next != end) ++next;
  };
  read(id.stream, 16);
  read(id.run, 16);
  read(id.position, 10);
  return id.ToString() == text ? std::optional(id) : std::nullopt;
}

std::string FeedId::ToString() const { return fmt::format("{:016x}-{:08x}-{}", stream, run, position); }

Result<FeedReader> FeedReader::Open(Result<ViewReader> reader, size_t view) {
  RETURN_IF_ERROR(reader);
  return Catch([&] {
    std::optional<FeedState> state = FeedState::Read(*reader->store_);
    if (!state || view >= state->views.size()) Throw(sqlstate::kCorruption, "the store has lost the state of its feed");
    return FeedReader(std::move(*reader), view, std::make_shared<const FeedState>(std::move(*state)));
  });
}

Result<FeedReader> FeedReader::OpenByName(Result<ViewReader> reader, std::string_view view) {
  RETURN_IF_ERROR(reader);
  const Result<size_t> position = reader->FindView(view);
  RETURN_IF_ERROR(position);
  return Open(std::move(reader), *position);
}

std::string FeedReader::Bookmark(const std::string& name) const {
  const auto found = state_->bookmarks.find(name);
  return found == state_->bookmarks.end() ? "" : found->second;
}

bool FeedReader::is_on() const { return state_->is_on; }

bool FeedReader::has_history() const { return state_->views[view_].has_history; }

std::optional<FeedId> FeedReader::end() const {
  const FeedState::View& feed = state_->views[view_];
  return feed.runs.empty() ? std::nullopt : std::optional(IdAt(feed.changes.next));
}

// The run is the one that wrote the change before the position, so a copy that has parted knows no such id.
FeedId FeedReader::IdAt(uint64_t position) const {
  const FeedState::View& feed = state_->views[view_];
  const auto later =
      std::ranges::lower_bound(feed.runs.begin() + 1, feed.runs.end(), position, {}, &FeedState::Run::start);
  return {feed.stream, std::prev(later)->id, position};
}

Status FeedReader::Check(const FeedId& id) const {
  const FeedState::View& feed = state_->views[view_];
  const auto refuse = [&](std::string_view code, std::string_view why) {
    return MakeError(code, "the id {} {}", id.ToString(), why).WithHint("start again from a snapshot, with no id");
  };
  if (id.stream != feed.stream)
    return refuse(kForeign, "is of another view, an earlier definition of it, or another data folder");
  if (feed.runs.empty() || id.position < std::max(feed.changes.first, feed.runs.front().start))
    return refuse(kExpired, "has expired: the changes after it are no longer kept");
  if (id.position > feed.changes.next || id != IdAt(id.position))
    return refuse(kForeign, "is of another copy of this data folder");
  return {};
}

Status FeedReader::ReadChanges(FeedId after, absl::FunctionRef<bool(const FeedId&, const ViewChange&)> visit) {
  RETURN_IF_ERROR(Check(after));
  if (after == end()) return {};
  return Catch([&] {
    ChangeDecoder decoder(view());
    const auto cursor =
        reader_.store_->Scan(LogRange(kFeedSpace, state_->views[view_].log, after.position), Direction::kForward);
    while (after != end()) {
      const bool found = cursor->Next().OrThrow();
      const LogBlock block = found ? LogBlock::Read(cursor->key(), cursor->value()) : LogBlock();
      if (!found || block.start > after.position) Throw(sqlstate::kCorruption, "the feed of {} has a gap", view().name);
      ByteReader items(block.items);
      for (uint64_t position = block.start + 1; position <= block.end; ++position) {
        const std::string_view item = items.Sized();
        if (position <= after.position) continue;
        after = IdAt(position);
        if (!visit(after, decoder.Decode(RowChange::Read(item, decoder.scratch)))) return;
      }
    }
  });
}

Status FeedReader::ReadRows(RowCursor& cursor, absl::FunctionRef<size_t(RowView)> visit) {
  return Catch([&] {
    size_t bytes = 0;
    const auto visit_row = [&](RowView row) { bytes += visit(row); };
    const RowPage page = ViewScan(*reader_.store_, *reader_.catalog_, view_)
                             .List({.limit = cursor.page_rows, .after = cursor.after}, visit_row, PassOver);
    const uint64_t rows = bytes > kPageBytes ? cursor.page_rows / 2 : cursor.page_rows * 2;
    cursor = {!page.next, page.next.value_or(""), std::clamp<uint64_t>(rows, 1, kPageRowsMax)};
  });
}

Status FeedReader::ReadRow(std::string_view key, ViewReader::RowVisitor visit) {
  return Catch([&] { ViewScan(*reader_.store_, *reader_.catalog_, view_).GetStored(key, visit, PassOver); });
}

Status FeedReader::ReadVersions(RowView key, const VersionRequest& request,
                                absl::FunctionRef<bool(uint64_t, const VersionCause&, const ViewChange&)> visit) {
  std::string view_key;
  for (size_t i = 0; i < key.size(); ++i) AppendKey(view().columns[view().key.value()[i]].type, key[i], view_key);
  const uint32_t log = state_->views[view_].log;
  KeyRange range{VersionKey(log, view_key, 0), VersionKey(log, view_key, UINT64_MAX)};
  if (request.after && request.direction == Direction::kForward) {
    range.begin = VersionKey(log, view_key, *request.after) + '\0';
  } else if (request.after) {
    range.end = VersionKey(log, view_key, *request.after);
  }
  if (range.begin >= range.end) return {};
  return Catch([&] {
    ChangeDecoder decoder(view());
    for (const auto cursor = reader_.store_->Scan(range, request.direction); cursor->Next().OrThrow();) {
      const StoredVersion version = StoredVersion::Read(cursor->value(), decoder.scratch);
      if (!visit(LastKeyNumber(cursor->key()), version.cause, decoder.Decode(version.change))) return;
    }
  });
}

std::string StoredKeyOf(const ViewInfo& view, RowView row) {
  std::string key;
  for (const uint32_t column : view.key.value()) AppendKey(view.columns[column].type, row[column], key);
  return key;
}

void AppendJsonKey(const ViewInfo& view, RowView row, const Conventions& conventions, std::string& out) {
  out.push_back('{');
  for (const uint32_t column : view.key.value()) {
    if (out.back() != '{') out.push_back(',');
    AppendJsonString(view.columns[column].name, out);
    out.push_back(':');
    AppendJson(view.columns[column].type, row[column], conventions, out);
  }
  out.push_back('}');
}

}  // namespace viewkeeper
