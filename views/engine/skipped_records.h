#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "views/store/store.h"

namespace viewkeeper {

struct Plan;

// A record that could not be decoded, and that the operator chose to go on without.
struct SkippedRecord {
  std::string topic;
  int32_t partition = 0;
  int64_t offset = 0;
  int64_t time_us = 0;  // From 1970: when it was skipped.
  std::string cause;
  std::string table;  // The source table that it names, as schema.name. Empty if that cannot be told.
  std::string payload;
};

// Which views the skipped records may have left wrong. Part of the stored status.
struct SkipLedger {
  struct Skip {
    int64_t number = 0;
    int64_t time_us = 0;
  };

  int64_t count = 0;
  int64_t count_before_load = 0;
  std::map<std::string, Skip> latest;      // By SkippedRecord::table, since the last load.
  std::set<uint64_t> verified;             // Doubts that have been laid to rest.
  std::map<std::string, uint64_t> doubts;  // ViewStatus::doubt, of the views that have one.

  // Writes the record to the open transaction. Throws storage faults.
  void Add(const SkippedRecord& record, Store& store);
  // A load makes up for the records that were skipped before its first part began.
  void NoteLoadBegun() { count_before_load = count; }
  void NoteLoadFinished();
  // Brings `doubts` up to date.
  void Mark(const Plan& plan);
  uint64_t DoubtOf(const std::string& view) const;
};

void Fields(auto& archive, SkipLedger::Skip& it) { archive(it.number, it.time_us); }
void Fields(auto& archive, SkipLedger& it) {
  archive(it.count, it.count_before_load, it.latest, it.verified, it.doubts);
}

// They are numbered from 1 to StoreStatus::records_skipped. Throws storage faults.
SkippedRecord ReadSkippedRecord(StoreReader& store, int64_t number);

}  // namespace viewkeeper
