#include "views/engine/table_walk.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr size_t kStepsInMemory = 512;
constexpr size_t kStepBytesMax = size_t{512} << 10;
constexpr size_t kKeyOverheadBytes = 96;
constexpr size_t kTypicalGroupBytes = 2048;

}  // namespace

TableWalk::TableWalk(Database& database, const std::vector<uint32_t>& tables, bool with_deleted,
                     const MemoryBudget& budget)
    : database_(database),
      bytes_max_(std::min(budget.total_bytes / kStepsInMemory, kStepBytesMax)),
      groups_max_(std::max<size_t>(bytes_max_ / kTypicalGroupBytes, 1)) {
  const std::vector<RelationPlan>& relations = database.plan().relations;
  for (const uint32_t table : tables) {
    const auto family = std::ranges::find(legs_, relations[table].space,
                                          [&](const Leg& leg) { return relations[leg.tables[0]].space; });
    (family != legs_.end() ? *family : legs_.emplace_back()).tables.push_back(table);
  }
  for (const uint32_t table : tables) {
    if (with_deleted) legs_.push_back({{table}, true});
  }
}

std::vector<TableWalk::Key> TableWalk::Step(WalkPlace& place) {
  const Leg& leg = legs_[place.leg];
  TableRows& first = database_.table(leg.tables[0]);
  std::vector<Key> keys;
  size_t bytes = 0;
  if (leg.is_of_deleted) {
    std::optional<std::string> next =
        first.ScanDeleted(place.group, groups_max_, [&](std::string key, std::string_view /*history*/) {
          keys.push_back({leg.tables[0], std::move(key)});
        });
    place = next ? WalkPlace{place.leg, std::move(*next)} : WalkPlace{place.leg + 1};
  } else if (!place.entry.empty()) {
    // Paging from a large group would pass over all of its parts each time.
    Collect(first.space().At(place.group), place, keys, bytes);
  } else {
    const std::vector<Group*> page = first.space().Page(place.group, groups_max_);
    const bool is_through =
        std::ranges::all_of(page, [&](Group* group) { return Collect(*group, place, keys, bytes); });
    if (is_through && page.size() < groups_max_) place = {place.leg + 1};
  }
  return keys;
}

bool TableWalk::Collect(Group& group, WalkPlace& place, std::vector<Key>& keys, size_t& bytes) {
  const std::vector<uint32_t>& tables = legs_[place.leg].tables;
  for (; place.member < tables.size(); ++place.member) {
    const uint32_t table = tables[place.member];
    const auto collect = [&](const RowRef& row, std::string_view entry_key) {
      keys.push_back({table, std::string(row.key), std::string(row.group)});
      bytes += row.bytes.size() + kKeyOverheadBytes;
      if (bytes < bytes_max_) return true;
      place.group = group.key();
      place.entry.assign(entry_key).push_back('\0');
      return false;
    };
    if (!database_.table(table).ScanGroup(group, std::exchange(place.entry, {}), true, collect)) return false;
  }
  place = {place.leg, GroupAfter(group.key())};
  return true;
}

}  // namespace viewkeeper
