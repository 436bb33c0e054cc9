#include "views/maintain/retainer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "views/base/archive.h"
#include "views/maintain/history.h"
#include "views/maintain/number_key.h"
#include "views/maintain/row_values.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

// How long a row waits for a parent of which nothing has been seen.
constexpr int64_t kOrphanGraceUs = 24 * kMicrosPerHour;

}  // namespace

void Retainer::TableState::OnChange(const RowImage* before, const RowImage* after) {
  changed.Add((before != nullptr ? before : after)->key);
}

Retainer::Retainer(Database& database, Timers& timers, const int64_t& now, size_t& pending_bytes)
    : database_(database),
      timers_(timers),
      now_(now),
      hidden_(database.cache().Space(kRetentionSpace)),
      purged_(database.cache().Space(kExpiredKeySpace)),
      has_rows_to_purge_(!hidden_.Page({}, 1).empty()) {
  const Plan& plan = database.plan();
  for (size_t i = 0; i < plan.tables.size(); ++i) tables_.emplace_back(plan.relations[i], pending_bytes);
  for (const auto& [table, predicate] : plan.retention.predicates) tables_[table].predicate = predicate;
  std::set<uint32_t> parents;
  for (const Reference& reference : plan.retention.references) {
    tables_[reference.child].parents.push_back(&reference);
    parents.insert(reference.parent);
  }
  for (const uint32_t table : parents)
    database.table(table).Subscribe(Relation::Audience::kVisibleRows, tables_[table], {});
  const auto add = [&](auto& self, uint32_t table) -> void {
    TableState& state = tables_[table];
    if (state.covered || (!state.predicate && state.parents.empty())) return;
    state.covered = true;
    for (const Reference* reference : state.parents) self(self, reference->parent);
    parents_first_.push_back(table);
  };
  for (uint32_t table = 0; table < tables_.size(); ++table) add(add, table);
}

Group& Retainer::PageOf(GroupSpace& space, uint32_t table, std::string_view key) {
  return space.At(NumberKey({database_.plan().relations[table].id}).append(tables_[table].pager.PageOf(key)));
}

std::optional<int64_t> Retainer::Get(GroupSpace& space, uint32_t table, std::string_view key) {
  const std::optional<std::string_view> found = PageOf(space, table, key).Find(tables_[table].pager.EntryOf(key));
  return found ? std::optional(Unpack<int64_t>(*found)) : std::nullopt;
}

void Retainer::Put(GroupSpace& space, uint32_t table, std::string_view key, int64_t number) {
  space.Put(PageOf(space, table, key), tables_[table].pager.EntryOf(key), Pack(number));
}

void Retainer::Erase(GroupSpace& space, uint32_t table, std::string_view key) {
  space.Erase(PageOf(space, table, key), tables_[table].pager.EntryOf(key));
}

// A row for which the predicate raises an error is kept: nothing is dropped on a guess.
bool Retainer::PredicateFails(uint32_t table, RowView row, int64_t& wake_at) {
  if (!tables_[table].predicate) return false;
  arena_.Reset();
  ClockedContext context{
      {arena_, database_.plan().catalog.conventions, const_cast<Value*>(row.data()), nullptr, Value::Int(now_)}};
  bool holds = true;
  SqlErrorOf([&] { holds = Evaluate(*tables_[table].predicate, context).is_true(); });
  wake_at = context.wake_at;
  return !holds;
}

std::optional<std::string> Retainer::ParentKey(const Reference& reference, RowView row) const {
  std::string key;
  for (const uint32_t column : reference.columns) {
    if (row[column].is_null() || row[column].is_error()) return std::nullopt;
    AppendKey(database_.plan().tables[reference.child].columns[column].type, row[column], key);
  }
  return key;
}

bool Retainer::Hides(uint32_t table, std::string_view key, RowView row, int64_t& wake_at) {
  if (PredicateFails(table, row, wake_at) || (tables_[table].predicate && Get(purged_, table, key) == 1)) return true;
  return std::ranges::any_of(tables_[table].parents, [&](const Reference* reference) {
    const std::optional<std::string> parent = ParentKey(*reference, row);
    return parent && !database_.table(reference->parent).Peek(*parent, {}, false);
  });
}

bool Retainer::WouldHide(uint32_t table, std::string_view key, RowView row) {
  int64_t wake_at = kNever;
  return Hides(table, key, row, wake_at);
}

RowState Retainer::JudgeCovered(uint32_t table, std::string_view key, std::string_view row) {
  int64_t wake_at = kNever;
  const bool hide = Hides(table, key, ValuesOf(row), wake_at);
  timers_.Set(wake_at, database_.plan().relations[table].id, key, {});
  if (!hide) {
    Erase(hidden_, table, key);
    if (tables_[table].predicate) Erase(purged_, table, key);
    return RowState::kLive;
  }
  if (!Get(hidden_, table, key)) Put(hidden_, table, key, now_);
  has_rows_to_purge_ = true;
  return RowState::kExpired;
}

void Retainer::Rejudge(uint32_t table, std::string_view key) {
  TableRows::Found found;
  database_.table(table).Find(key, {}, found);
  TableEntry entry = found.entry();
  if (!entry.has_row()) return;
  const RowState state = Judge(table, key, entry.row);
  if (std::exchange(entry.state, state) != state) database_.table(table).Write(key, found, found.group, entry);
}

void Retainer::RejudgeAll() {
  for (const auto& [table, predicate] : database_.plan().retention.predicates) RejudgeFound(table, {}, {});
}

void Retainer::RejudgeFound(uint32_t table, Path path, std::string_view key) {
  std::vector<std::string> keys;
  database_.ScanInPages(
      table, path, key, true, [&](const RowRef& row) { keys.emplace_back(row.key); },
      [&] {
        for (const std::string& found : std::exchange(keys, {})) Rejudge(table, found);
      });
}

void Retainer::Propagate() {
  for (const uint32_t table : parents_first_) {
    tables_[table].changed.Drain([&](const KeySet::Item& item) {
      for (const Reference& reference : database_.plan().retention.references) {
        if (reference.parent == table) RejudgeFound(reference.child, reference.children, item.key());
      }
    });
  }
}

Retainer::Fate Retainer::FateOf(uint32_t table, std::string_view key) {
  const std::optional<RowRef> row = database_.table(table).Peek(key, {}, true);
  const std::optional<int64_t> lost_children = tables_[table].predicate ? Get(purged_, table, key) : std::nullopt;
  if (!row) return lost_children ? Fate::kExpired : Fate::kOrphan;
  const std::vector<Value> values = ValuesOf(row->bytes);
  int64_t wake_at = kNever;
  // A row that the clock will let in, as one that is published tomorrow, only waits.
  if (PredicateFails(table, values, wake_at) && wake_at == kNever) return Fate::kExpired;
  Fate fate = lost_children == 1 ? Fate::kExpired : Fate::kKept;
  for (const Reference* reference : tables_[table].parents) {
    if (const std::optional<std::string> parent = ParentKey(*reference, values))
      fate = std::max(fate, FateOf(reference->parent, *parent));
  }
  return fate;
}

// Notes, on each ancestor that is the reason for dropping a row, that it is no longer whole.
void Retainer::MarkAncestors(uint32_t table, std::string_view row) {
  const std::vector<Value> values = ValuesOf(row);
  for (const Reference* reference : tables_[table].parents) {
    const std::optional<std::string> key = ParentKey(*reference, values);
    TableRows& parents = database_.table(reference->parent);
    if (!key || parents.Peek(*key, {}, false)) continue;
    if (tables_[reference->parent].predicate) Put(purged_, reference->parent, *key, 1);
    if (const std::optional<RowRef> parent = parents.Peek(*key, {}, true))
      MarkAncestors(reference->parent, parent->bytes);
  }
}

void Retainer::Drop(uint32_t table, std::string_view key) {
  TableRows::Found found;
  database_.table(table).Find(key, {}, found);
  MarkAncestors(table, found.entry().row);
  if (tables_[table].predicate && !Get(purged_, table, key)) Put(purged_, table, key, 0);
  History history;
  history.Read(found.entry().history);
  history.inherited.clear();
  std::string bytes;
  history.Write(bytes);
  database_.table(table).Write(key, found, {}, {RowState::kDeleted, bytes});
}

bool Retainer::Purge() {
  if (!std::exchange(has_rows_to_purge_, false)) return false;
  bool dropped = false;
  // Children first, while the rows that tell their fate are still there.
  for (auto table = parents_first_.rbegin(); table != parents_first_.rend(); ++table) dropped |= PurgeTable(*table);
  return dropped;
}

bool Retainer::PurgeTable(uint32_t table) {
  const std::string prefix = NumberKey({database_.plan().relations[table].id});
  std::vector<std::pair<std::string, int64_t>> rows;
  bool dropped = false;
  const auto collect = [&](Group& page) {
    page.Scan({}, 0, [&](const Entry& entry) {
      rows.emplace_back(tables_[table].pager.KeyOf(page.key().substr(prefix.size()), entry.key),
                        Unpack<int64_t>(entry.value));
      return true;
    });
  };
  const auto purge = [&] {
    for (const auto& [key, since] : std::exchange(rows, {})) {
      const bool stored = database_.table(table).Peek(key, {}, true).has_value();
      const Fate fate = stored ? FateOf(table, key) : Fate::kExpired;
      if (fate == Fate::kKept || (fate == Fate::kOrphan && now_ - since < kOrphanGraceUs)) {
        has_rows_to_purge_ = true;
        continue;
      }
      if (stored) Drop(table, key);
      Erase(hidden_, table, key);
      dropped |= stored;
      database_.cache().Relieve();
    }
  };
  hidden_.VisitGroups(prefix, collect, purge);
  return dropped;
}

void Retainer::ForgetPurgedKeys() {
  const auto clear = [&](Group& page) {
    std::vector<std::string> keys;
    page.Scan({}, 0, [&](const Entry& entry) {
      keys.emplace_back(entry.key);
      return true;
    });
    for (const std::string& key : keys) purged_.Erase(page, key);
  };
  purged_.VisitGroups({}, clear, [&] { database_.cache().Relieve(); });
}

}  // namespace viewkeeper
