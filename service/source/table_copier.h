#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "service/cdc/shard_scope.h"
#include "service/ingest/parcel_queue.h"
#include "service/source/family_query.h"
#include "service/source/load_bookmark.h"
#include "service/source/postgres.h"
#include "views/engine/schema.h"

namespace viewkeeper {

// A thread that reads the stored tables from the source's open transaction, from a bookmark on, into parcels. The last
// parcel says so, and holds the fault if there was one.
class TableCopier {
 public:
  // `source` is the thread's until the destructor has returned. Each row gets `header`. `shard` may be null.
  TableCopier(Postgres& source, Schema schema, LoadBookmark start, const ChangeHeader& header, size_t queue_bytes,
              const ShardScope* shard);
  ~TableCopier();

  ParcelQueue& parcels() { return parcels_; }
  // To be called once for each parcel taken: where the load stands once that parcel is applied.
  LoadBookmark TakeBookmark();

 private:
  void Run();
  void CopyFamily(const FamilyQuery& family);
  void Send();

  Postgres& source_;
  const Schema schema_;
  const ChangeHeader header_;
  const ShardScope* const shard_;
  LoadBookmark bookmark_;
  std::unique_ptr<Parcel> parcel_;
  ParcelQueue parcels_;
  std::mutex mutex_;
  std::deque<LoadBookmark> bookmarks_;
  std::thread thread_;
};

}  // namespace viewkeeper
