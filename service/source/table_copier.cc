#include "service/source/table_copier.h"

namespace viewkeeper {

TableCopier::TableCopier(Postgres& source, Schema schema, LoadBookmark start, const ChangeHeader& header,
                         size_t queue_bytes, const ShardScope* shard)
    : source_(source),
      schema_(std::move(schema)),
      header_(header),
      shard_(shard),
      bookmark_(std::move(start)),
      parcels_(schema_.tables(), queue_bytes),
      thread_([this] { Run(); }) {}

TableCopier::~TableCopier() {
  parcels_.Close();
  source_.Cancel();
  thread_.join();
}

LoadBookmark TableCopier::TakeBookmark() {
  const std::lock_guard lock(mutex_);
  LoadBookmark bookmark = std::move(bookmarks_.front());
  bookmarks_.pop_front();
  return bookmark;
}

void TableCopier::Run() {
  parcel_ = parcels_.Acquire();
  if (!parcel_) return;
  const Status status = Catch([&] {
    const std::vector<FamilyQuery> families = FamilyQuery::AllOf(schema_);
    for (; bookmark_.family < families.size(); ++bookmark_.family) {
      CopyFamily(families[bookmark_.family]);
      bookmark_.place.clear();
    }
  });
  if (!parcel_) return;
  if (!status.ok()) parcel_->fault = status.error();
  parcel_->is_last = true;
  Send();
}

void TableCopier::Send() {
  {
    const std::lock_guard lock(mutex_);
    bookmarks_.push_back(bookmark_);
  }
  parcels_.Push(std::move(parcel_));
}

void TableCopier::CopyFamily(const FamilyQuery& family) {
  std::vector<Value> row;
  Arena arena;
  ChangeHeader header = header_;
  std::vector<ShardRowFilter> filters;
  for (size_t table = 0; shard_ != nullptr && table < schema_.tables().size(); ++table)
    filters.emplace_back(*shard_, schema_.tables()[table]);
  source_.Copy(family.Sql(bookmark_.place), [&](Postgres::BinaryRow fields) {
    arena.Reset();
    const uint32_t table = family.Read(fields, arena, row);
    if (shard_ != nullptr && !filters[table].Keeps(row)) return;
    ChangeBatch& batch = parcel_->batch;
    if (batch.origins().empty()) header.origin = batch.AddOrigin("", 0, "", "");
    batch.Add(header, table, row);
    if (batch.bytes() < Parcel::kFullBytes) return;
    bookmark_.place = family.PlaceOf(table, row);
    Send();
    parcel_ = parcels_.Acquire();
    if (!parcel_) Throw(sqlstate::kWrongState, "the load was abandoned");
  });
}

}  // namespace viewkeeper
