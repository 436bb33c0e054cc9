#include "views/engine/skipped_records.h"

#include <xxhash.h>

#include <algorithm>

#include "views/base/big_endian.h"
#include "views/maintain/meta.h"
#include "views/plan/fingerprint.h"
#include "views/plan/plan.h"

namespace viewkeeper {

void Fields(auto& archive, SkippedRecord& it) {
  archive(it.topic, it.partition, it.offset, it.time_us, it.cause, it.table, it.payload);
}

namespace {

using Skip = SkipLedger::Skip;

// key = the meta record's | number (8 bytes, big-endian)
std::string KeyOf(int64_t number) {
  std::string key = MetaKey(Meta::kSkipped);
  AppendBigEndian<8>(static_cast<uint64_t>(number), key);
  return key;
}

// Says whether `skip` was the later.
bool KeepLater(Skip& kept, const Skip& skip) {
  if (skip.number <= kept.number) return false;
  kept = skip;
  return true;
}

bool Takes(const TableLayout& layout, const std::string& table) {
  return table.empty() || table == layout.schema + "." + layout.name ||
         std::ranges::count(layout.partitions, table) > 0;
}

// For each view, the latest skip that can reach it. Its number is 0 if there is none.
std::vector<Skip> Spread(const std::map<std::string, Skip>& by_table, const Plan& plan) {
  std::vector<Skip> relations(plan.relations.size());
  for (size_t id = 0; id < plan.tables.size(); ++id) {
    for (const auto& [table, skip] : by_table) {
      if (Takes(plan.tables[id], table)) KeepLater(relations[id], skip);
    }
  }
  // Under retention, a row is kept or dropped with the row that it refers to.
  for (bool has_spread = true; has_spread;) {
    has_spread = false;
    for (const Reference& reference : plan.retention.references)
      has_spread |= KeepLater(relations[reference.child], relations[reference.parent]);
  }
  std::vector<Skip> views(plan.views.size());
  for (const StagePlan& stage : plan.stages) {
    for (const TriggerPlan& trigger : stage.triggers) KeepLater(relations[stage.output], relations[trigger.relation]);
    KeepLater(views[stage.view], relations[stage.output]);
  }
  return views;
}

}  // namespace

void SkipLedger::Add(const SkippedRecord& record, Store& store) {
  store.Put(KeyOf(++count), Pack(record)).OrThrow();
  latest[record.table] = {count, record.time_us};
}

void SkipLedger::NoteLoadFinished() {
  std::erase_if(latest, [&](const auto& entry) { return entry.second.number <= count_before_load; });
}

void SkipLedger::Mark(const Plan& plan) {
  doubts.clear();
  if (latest.empty()) return verified.clear();
  const std::vector<Skip> skips = Spread(latest, plan);
  for (uint32_t view = 0; view < skips.size(); ++view) {
    if (skips[view].number == 0) continue;
    // What was verified says nothing of a later skip, or of another query under the same name.
    const std::string& name = plan.ViewOf(plan.views[view]).name;
    const std::string identity = Pack(skips[view]) + Pack(name) + Fingerprint(plan, view);
    const uint64_t doubt = XXH3_64bits(identity.data(), identity.size()) | 1;
    if (!verified.contains(doubt)) doubts[name] = doubt;
  }
}

uint64_t SkipLedger::DoubtOf(const std::string& view) const {
  const auto found = doubts.find(view);
  return found == doubts.end() ? 0 : found->second;
}

SkippedRecord ReadSkippedRecord(StoreReader& store, int64_t number) {
  std::string bytes;
  if (!store.Get(KeyOf(number), bytes).OrThrow()) Throw(sqlstate::kCorruption, "the store has lost a skipped record");
  return Unpack<SkippedRecord>(bytes);
}

}  // namespace viewkeeper
