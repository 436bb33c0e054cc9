#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "views/engine/view_reader.h"
#include "views/maintain/feed_options.h"

namespace viewkeeper {

struct FeedState;

// A place between two changes in one view's feed in one store.
struct FeedId {
  uint64_t stream = 0;
  uint32_t run = 0;
  uint64_t position = 0;

  static std::optional<FeedId> Parse(std::string_view text);
  std::string ToString() const;

  friend bool operator==(const FeedId&, const FeedId&) = default;
};

// An absent row is empty. The rows are valid during the visit.
struct ViewChange {
  RowView before;
  RowView after;
  bool failed = false;  // `after` is absent because the key is in error.
};

struct VersionRequest {
  std::optional<uint64_t> after;  // The number of the last version that an earlier request gave.
  Direction direction = Direction::kForward;
};

// Reads one view's rows, feed and history as of one commit. A key in error counts as having no row. One thread at a
// time.
class FeedReader {
 public:
  static constexpr std::string_view kExpired = sqlstate::kTooOld;
  static constexpr std::string_view kForeign = "24000";

  // How far ReadRows() has come.
  struct RowCursor {
    bool is_done = false;
    std::string after;
    uint64_t page_rows = 1;
  };

  static Result<FeedReader> Open(Result<ViewReader> reader, size_t view);
  // For those who come back: a change of the schema moves views.
  static Result<FeedReader> OpenByName(Result<ViewReader> reader, std::string_view view);

  size_t position() const { return view_; }
  const ViewInfo& view() const { return reader_.views()[view_]; }
  const Conventions& conventions() const { return reader_.conventions(); }
  Result<StoreStatus> ReadStatus() { return reader_.ReadStatus(); }
  // Empty if there is none.
  std::string Bookmark(const std::string& name) const;

  bool is_on() const;
  // Where this commit's rows stand. Absent until the feed has begun.
  std::optional<FeedId> end() const;
  // Fails with kExpired or kForeign unless every change after `id` is here.
  Status Check(const FeedId& id) const;
  // Visits changes, each with the id after it, until `visit` returns false. Fails as Check() does.
  Status ReadChanges(FeedId after, absl::FunctionRef<bool(const FeedId&, const ViewChange&)> visit);

  // Visits the next page of rows. `visit` returns how many bytes it made of each, by which pages are sized.
  Status ReadRows(RowCursor& cursor, absl::FunctionRef<size_t(RowView)> visit);
  // `key` is from StoredKeyOf().
  Status ReadRow(std::string_view key, ViewReader::RowVisitor visit);

  bool has_history() const;
  // Visits a key's versions until `visit` returns false. Their numbers rise with time.
  Status ReadVersions(RowView key, const VersionRequest& request,
                      absl::FunctionRef<bool(uint64_t number, const VersionCause&, const ViewChange&)> visit);

 private:
  FeedReader(ViewReader reader, size_t view, std::shared_ptr<const FeedState> state)
      : reader_(std::move(reader)), view_(static_cast<uint32_t>(view)), state_(std::move(state)) {}

  FeedId IdAt(uint64_t position) const;

  ViewReader reader_;
  uint32_t view_;
  std::shared_ptr<const FeedState> state_;
};

// Both require that the view has a key.
std::string StoredKeyOf(const ViewInfo& view, RowView row);
// An object with a member for each column of the key.
void AppendJsonKey(const ViewInfo& view, RowView row, const Conventions& conventions, std::string& out);

}  // namespace viewkeeper
