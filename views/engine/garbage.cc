#include "views/engine/garbage.h"

#include <algorithm>

#include "views/table/group_format.h"

namespace viewkeeper {
namespace {

constexpr size_t kMemoryPerSweptKey = size_t{64} << 10;
constexpr size_t kKeysPerSweepMax = 4096;

// The keys that start with an integer's key.
KeyRange NumberedRange(SpaceId space, int64_t number) {
  KeyRange range{SpaceKey(space), SpaceKey(space)};
  AppendKey(Type::Of(TypeId::kInt8), Value::Int(number), range.begin);
  AppendKey(Type::Of(TypeId::kInt8), Value::Int(number + 1), range.end);
  return range;
}

void Add(KeyRange range, ChangeState& state) {
  state.garbage.push_back(std::move(range));
  state.is_sweeping = true;
}

}  // namespace

std::set<SpaceId> SpacesOf(const StoredCatalog& catalog) {
  std::set<SpaceId> spaces;
  for (const Unit& unit : catalog.units) {
    for (const auto& [label, space] : unit.spaces) spaces.insert(space);
  }
  return spaces;
}

void Discard(const StoredCatalog& gone, const StoredCatalog& kept, ChangeState& state) {
  const std::set<SpaceId> in_use = SpacesOf(kept);
  for (const SpaceId space : SpacesOf(gone)) {
    if (!in_use.contains(space)) Add(SpaceRange(space), state);
  }
  // Sweeping goes from the back, so these are gone before the spaces that name them can be given out again.
  for (const StoredCatalog::ViewPlace& view : gone.places) {
    if (!in_use.contains(view.errors)) Add(NumberedRange(kUnplacedErrorSpace, view.errors), state);
  }
  for (const RelationPlan& table : gone.tables) {
    if (std::ranges::count(kept.tables, table.id, &RelationPlan::id) > 0) continue;
    for (const SpaceId space : {kParkedSpace, kHandoverSpace, kRetentionSpace, kExpiredKeySpace})
      Add(NumberedRange(space, table.id), state);
  }
}

void DiscardFeed(uint32_t log, ChangeState& state) {
  for (const SpaceId space : {kFeedSpace, kVersionSpace, kVersionListSpace}) {
    KeyRange range{SpaceKey(space)};
    AppendVarint(log, range.begin);
    range.end = range.begin;
    ++range.end.back();
    Add(std::move(range), state);
  }
}

void Sweep(Store& store, const MemoryBudget& budget, ChangeState& state) {
  if (state.garbage.empty()) {
    state.is_sweeping = store.mirror() != nullptr && store.mirror()->Sweep().OrThrow();
    return;
  }
  const size_t keys_max = std::clamp<size_t>(budget.total_bytes / kMemoryPerSweptKey, 1, kKeysPerSweepMax);
  KeyRange& range = state.garbage.back();
  std::vector<std::string> keys;
  for (const auto cursor = store.writer_view().Scan(range, Direction::kForward);
       keys.size() < keys_max && cursor->Next().OrThrow();) {
    keys.emplace_back(cursor->key());
  }
  for (const std::string& key : keys) store.Delete(key).OrThrow();
  if (keys.size() < keys_max) {
    state.garbage.pop_back();
  } else {
    range.begin = keys.back() + '\0';
  }
}

}  // namespace viewkeeper
