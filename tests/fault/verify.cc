#include "tests/fault/verify.h"

#include <absl/strings/str_join.h>
#include <sqlite3.h>

#include <algorithm>

#include "tests/fault/child.h"
#include "views/engine/feed_reader.h"

namespace viewkeeper::fault {
namespace {

constexpr std::string_view kFollowedView = "all_items";

const Lines& RowsOf(const Views& views, const std::string& name) {
  static const Lines none;
  const auto found = views.find(name == kAddedView ? "all_orders" : name);
  return found != views.end() ? found->second : none;
}

Lines Query(sqlite3* database, const std::string& sql) {
  Lines rows;
  const auto add_row = [](void* out, int count, char** values, char** /*names*/) {
    static_cast<Lines*>(out)->push_back(absl::StrJoin(
        values, values + count, "|", [](std::string* row, const char* value) { *row += value ? value : "NULL"; }));
    return 0;
  };
  if (sqlite3_exec(database, sql.c_str(), add_row, &rows, nullptr) != SQLITE_OK)
    Fail("another program's {} fails: {}", sql, sqlite3_errmsg(database));
  return rows;
}

// What has been published of the served version's feed.
Published PublishedOf(const ViewReader& reader) {
  const bool is_edited = reader.FindView(kAddedView).ok();
  const Published& published = SharedPromises().published();
  if (published.is_edited && !is_edited) Fail("a swap of the views was taken back");
  return published.is_edited == is_edited ? published : Published{.is_edited = true};
}

FeedReader OpenFeed(ViewReader reader) {
  const size_t view = reader.FindView(kFollowedView).OrThrow();
  return FeedReader::Open(std::move(reader), view).OrThrow();
}

Published::Id TextOf(const FeedId& id) {
  Published::Id text{};
  id.ToString().copy(text.data(), text.size() - 1);
  return text;
}

// Moves `published` on by each change after it, up to `last` or the feed's end.
void ReadOn(FeedReader& feed, Published& published, const Published::Id& last) {
  const auto add = [&](const FeedId& id, const ViewChange& change) {
    std::string text = std::to_string(published.hash);
    for (const RowView row : {change.before, change.after})
      text += row.empty() ? "/" : "/" + RowText(feed.view().columns, row, feed.conventions());
    published.hash = std::hash<std::string>()(text);
    published.last = TextOf(id);
    return published.last != last;
  };
  const Status read = feed.ReadChanges(FeedId::Parse(published.last.data()).value(), add);
  if (!read.ok() && (read.error().sqlstate == FeedReader::kForeign || read.error().sqlstate == FeedReader::kExpired))
    Fail("the feed has taken back what it published: {}", read.error().message);
  read.OrThrow();
}

}  // namespace

size_t FindStep(const History& history, const StoreStatus& status) {
  std::map<int32_t, int64_t> offsets;
  for (const PartitionProgress& progress : status.partitions) offsets[progress.partition] = progress.next_offset;
  const auto found = std::ranges::find(history.steps, offsets, &Step::offsets);
  if (found == history.steps.end()) Fail("the stored offsets are those of no commit");
  const auto step = static_cast<size_t>(found - history.steps.begin());
  if (step < SharedPromises().step) Fail("the store is at step {}, but had promised {}", step, SharedPromises().step);
  return step;
}

void VerifyViews(ViewReader& reader, const Views& expected) {
  const StoreStatus status = reader.ReadStatus().OrThrow();
  for (size_t view = 0; view < reader.views().size(); ++view) {
    const ViewInfo& info = reader.views()[view];
    Lines rows;
    std::vector<Value> ids;
    const auto add = [&](RowView row) {
      rows.push_back(RowText(info.columns, row, reader.conventions()));
      if (info.name == "order_totals") ids.push_back(row[0]);
    };
    reader.Dump(view, add, [&](const Error& error) { Fail("{} holds the error {}", info.name, error.message); })
        .OrThrow();
    if (status.views.at(view).rows != std::ssize(rows)) Fail("the count of {} is not that of its rows", info.name);
    RequireRows(info.name, std::move(rows), RowsOf(expected, info.name));
    for (const Value& id : ids) {
      if (!reader.Get(view, {&id, 1}, [](RowView) {}).OrThrow()) Fail("a row of {} is not found by its key", info.name);
    }
  }
}

void VerifyMirror(const std::string& folder, std::span<const ViewInfo> views, const Views& expected) {
  sqlite3* database = nullptr;
  sqlite3_open_v2((folder + "/views.db").c_str(), &database, SQLITE_OPEN_READONLY, "unix");
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> closer(database, sqlite3_close);
  RequireRows("the integrity check", Query(database, "PRAGMA integrity_check"), {"ok"});
  for (const ViewInfo& view : views) {
    const std::string columns = absl::StrJoin(view.columns, ", ", [](std::string* list, const Field& column) {
      *list += column.name + (column.type.Is(TypeId::kNumeric) ? "_exact" : "");
    });
    RequireRows("the table " + view.name, Query(database, fmt::format("SELECT {} FROM {}", columns, view.name)),
                RowsOf(expected, view.name));
  }
  Count("mirror checked");
}

void Follow(ViewReader reader) {
  Published published = PublishedOf(reader);
  FeedReader feed = OpenFeed(std::move(reader));
  if (published.first[0] == '\0') {
    if (!feed.end()) return;
    published.first = published.last = TextOf(*feed.end());
  }
  ReadOn(feed, published, {});
  SharedPromises().Publish(published);
}

void VerifyFeed(ViewReader reader) {
  const Published published = PublishedOf(reader);
  if (published.first == published.last) return;
  FeedReader feed = OpenFeed(std::move(reader));
  Published again{published.first, published.first};
  ReadOn(feed, again, published.last);
  if (again.last != published.last || again.hash != published.hash)
    Fail("the feed has taken back what it published, up to {}", published.last.data());
  Count("feed checked");
}

}  // namespace viewkeeper::fault
