#include "views/maintain/change_recorder.h"

#include <utility>

#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

FeedState NewState(size_t view_count, uint64_t seed) {
  FeedState state;
  for (uint32_t view = 0; view < view_count; ++view) state.views.push_back(FeedState::NewView(view, seed));
  return state;
}

}  // namespace

ChangeRecorder::ChangeRecorder(const Plan& plan, Store& store, const MemoryBudget& budget, const FeedOptions& options,
                               FeedExchange& exchange)
    : plan_(plan),
      store_(store),
      options_(options),
      state_(FeedState::Read(store.writer_view()).value_or(NewState(plan.views.size(), options.seed))),
      changes_(store, kFeedSpillSpace, budget.feed_bytes()),
      versions_(store, kVersionSpillSpace, budget.feed_bytes() / 4),
      cause_{.time_us = options.now_us},
      now_us_(options.now_us),
      exchange_(exchange) {
  if (state_.views.size() < plan.views.size()) Throw(sqlstate::kCorruption, "the store has lost the state of its feed");
  state_.is_on = options.keep_us > 0;
  for (uint32_t id = 0; id < plan.views.size(); ++id) {
    FeedState::View& view = state_.views.at(id);
    if (!state_.is_on && !view.runs.empty()) {
      view.runs.clear();
      ++view.changes.next;  // No id from before the hole is a position after it.
    }
    is_feeding_ = !view.runs.empty();
    const auto history = options.history_us.find(plan.ViewOf(plan.views[id]).name);
    view.has_history = history != options.history_us.end() && plan.views[id].key;
    if (view.has_history) view.history_us = history->second;
    keeps_history_ |= view.has_history;
    logs_.push_back({{store, kFeedSpace, view.log, view.changes}, {store, kVersionListSpace, view.log, view.versions}});
  }
}

std::string_view ChangeRecorder::Encode(uint32_t view, RowView row, std::string& bytes) const {
  bytes.clear();
  if (!row.empty()) AppendRow(row.first(plan_.ViewOf(plan_.views[view]).columns.size()), bytes);
  return bytes;
}

void ChangeRecorder::Replace(uint32_t view, std::string_view key, RowView before, RowView after, bool failed) {
  const RowChange change{Encode(view, before, before_), Encode(view, after, after_), failed};
  if (is_feeding_) changes_.Replace(view, key, change);
  if (state_.views[view].has_history) versions_.Replace(view, key, change);
}

void ChangeRecorder::Count(uint32_t view, RowView row, bool adding) {
  changes_.Count(view, Encode(view, row, after_), adding);
}

void ChangeRecorder::SetCause(const VersionCause& cause) {
  WriteVersions();
  cause_ = cause;
}

// A commit, a restart or a stretch of repeats may cut a source transaction in two. Its second part keeps the number of
// the first, and so amends the versions that it left.
void ChangeRecorder::WriteVersions() {
  std::optional<bool> continues;
  versions_.Drain([&](uint32_t view, std::string_view key, const RowChange& change) {
    if (!continues) {
      continues = cause_.IsSameAs(state_.last_cause);
      if (!*continues) {
        state_.last_cause = cause_;
        ++state_.last_cause_number;
      } else if (has_unflushed_versions_) {
        store_.Flush().OrThrow();
      }
    }
    WriteVersion(view, key, change, *continues);
  });
}

void ChangeRecorder::WriteVersion(uint32_t view, std::string_view key, const RowChange& change, bool may_exist) {
  has_writes_ = has_unflushed_versions_ = true;
  const std::string version_key = VersionKey(state_.views[view].log, key, state_.last_cause_number);
  StoredVersion version{state_.last_cause, change};
  std::string stored;
  if (may_exist && store_.writer_view().Get(version_key, stored).OrThrow()) {
    version.change.before = StoredVersion::Read(stored, bytes_).change.before;
    if (version.change.before == change.after) return store_.Delete(version_key).OrThrow();
  }
  bytes_.clear();
  version.Append(bytes_);
  store_.Put(version_key, bytes_).OrThrow();
  logs_[view].versions.Append(version_key, now_us_);
}

BlockLog::Limits ChangeRecorder::FeedLimits() const {
  return {now_us_ - options_.keep_us, state_.is_on ? options_.bytes_max : 0};
}

BlockLog::Limits ChangeRecorder::HistoryLimits(size_t view) const { return {now_us_ - state_.views[view].history_us}; }

bool ChangeRecorder::SetWallClock(int64_t now_us) {
  now_us_ = now_us;
  for (size_t view = 0; view < logs_.size(); ++view) {
    if (logs_[view].changes.Exceeds(FeedLimits()) || logs_[view].versions.Exceeds(HistoryLimits(view))) return true;
  }
  return exchange_.HasBookmarks();
}

bool ChangeRecorder::Trim() {
  bool held_dropped_rows = false;
  const auto note = [&](std::optional<int64_t> time_us) {
    has_writes_ |= time_us.has_value();
    held_dropped_rows |= time_us && state_.purged_us != 0 && *time_us <= state_.purged_us;
  };
  const auto remove_versions = [&](std::string_view keys) {
    for (ByteReader reader(keys); !reader.done();) store_.Delete(reader.Sized()).OrThrow();
  };
  for (size_t view = 0; view < logs_.size(); ++view) {
    note(logs_[view].changes.Trim(FeedLimits(), [](std::string_view /*items*/) {}));
    note(logs_[view].versions.Trim(HistoryLimits(view), remove_versions));
    std::vector<FeedState::Run>& runs = state_.views[view].runs;
    while (runs.size() > 1 && runs[1].start < state_.views[view].changes.first) runs.erase(runs.begin());
  }
  return held_dropped_rows;
}

bool ChangeRecorder::Finish(bool has_caught_up) {
  WriteVersions();
  std::vector<uint64_t> starts;
  starts.reserve(logs_.size());
  for (const FeedState::View& view : state_.views) starts.push_back(view.changes.next);
  changes_.Drain([&](uint32_t view, std::string_view /*key*/, const RowChange& change) {
    bytes_.clear();
    change.Append(bytes_);
    logs_[view].changes.Append(bytes_, now_us_);
  });
  const bool begins = !is_feeding_ && state_.is_on && has_caught_up;
  is_feeding_ |= begins;
  for (uint32_t view = 0; view < logs_.size(); ++view) {
    logs_[view].versions.Finish(now_us_);
    FinishFeed(view, starts[view], begins);
  }
  for (auto& [name, bookmark] : exchange_.TakeBookmarks()) {
    state_.bookmarks[name] = std::move(bookmark);
    has_writes_ = true;
  }
  if (std::exchange(has_purged_, false)) {
    state_.purged_us = now_us_;
    has_writes_ = true;
  }
  if (has_writes_) state_.Write(store_);
  return has_writes_;
}

void ChangeRecorder::FinishFeed(uint32_t view, uint64_t start, bool begins) {
  if (!logs_[view].changes.Finish(now_us_) && !begins) return;
  std::vector<FeedState::Run>& runs = state_.views[view].runs;
  const auto id = static_cast<uint32_t>(options_.seed);
  if (runs.empty() || runs.back().id != id) runs.push_back({id, start});
  extended_.push_back(view);
  has_writes_ = true;
}

void ChangeRecorder::NoteCommit() {
  has_writes_ = has_unflushed_versions_ = false;
  for (const uint32_t view : extended_) exchange_.Announce(view);
  extended_.clear();
}

}  // namespace viewkeeper
