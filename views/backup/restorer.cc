#include "views/backup/restorer.h"

#include "views/base/crash_point.h"
#include "views/engine/status_mirror.h"
#include "views/engine/stored_catalog.h"
#include "views/maintain/feed_format.h"
#include "views/maintain/meta.h"

namespace viewkeeper {
namespace {

// A copy goes its own way from here. Its feed needs nothing: the ids that the original gives out later name a run that
// the copy does not have at that place.
void PartFromOriginal(Store& store) {
  StoredStatus status = StoredStatus::Read(store.writer_view());
  status.is_restored = true;
  store.Put(MetaKey(Meta::kStatus), status.Packed()).OrThrow();
  // The original may have published rows since, which the copy's own changes would never take back.
  if (std::optional<FeedState> feed = FeedState::Read(store.writer_view())) {
    feed->bookmarks.clear();
    feed->Write(store);
  }
}

void FillMirror(ViewReader& reader, const StoreStatus& status, ViewMirror& mirror) {
  mirror.Declare(MirrorTablesOf(StoredCatalog::Read(reader.store()).value()), reader.conventions()).OrThrow();
  for (size_t view = 0; view < reader.views().size(); ++view) {
    const auto insert = [&](RowView row) { mirror.Replace(view, {}, row).OrThrow(); };
    reader.Dump(view, insert, [](const Error& /*of a key, which then has no row*/) {}).OrThrow();
  }
  MirrorStatus(nullptr, status, mirror);
}

}  // namespace

Restorer::Restorer(const std::string& folder, std::optional<StoreKind> kind, const MemoryBudget& budget)
    : stage_(folder),
      reader_([this, kind, budget](StoreKind original) { store_ = &stage_.Open(kind.value_or(original), budget); },
              [this](std::string_view key, std::string_view value) { Put(key, value); }),
      // A commit that fits one piece needs no means of undoing.
      commit_bytes_(budget.write_piece_bytes() / 4 * 3) {}

void Restorer::Put(std::string_view key, std::string_view value) {
  store_->Put(key, value).OrThrow();
  uncommitted_bytes_ += key.size() + value.size();
  if (uncommitted_bytes_ < commit_bytes_) return;
  store_->Commit().OrThrow();
  uncommitted_bytes_ = 0;
}

StoreStatus Restorer::Finish() {
  reader_.Finish();
  store_->Commit().OrThrow();
  CrashPoint("restore.entries_written");
  PartFromOriginal(*store_);
  store_->Commit().OrThrow();
  StoreStatus status;
  {
    ViewReader reader = ViewReader::Open(store_->Snapshot().OrThrow()).OrThrow();
    status = reader.ReadStatus().OrThrow();
    if (ViewMirror* mirror = store_->mirror()) FillMirror(reader, status, *mirror);
  }
  store_->Commit().OrThrow();
  stage_.Install();
  return status;
}

}  // namespace viewkeeper
