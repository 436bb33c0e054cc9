#include "tests/simulation/source.h"

#include <algorithm>

namespace viewkeeper::simulation {
namespace {

constexpr size_t kOpenTransactionsMax = 4;
constexpr __int128 kCentsMax = static_cast<__int128>(1'000'000'000'000'000) * 1'000'000'000'000'000 - 1;

void Apply(const Change& change, Rows& rows) {
  if (!change.before && !change.after) rows.clear();
  if (change.before) rows.erase(change.before->id);
  if (change.after) rows[change.after->id] = *change.after;
}

}  // namespace

// In some runs the 32-bit transaction ids wrap around.
Source::Source(World& world)
    : world_(world), has_large_order_(world.OneIn(3)), next_id_(world.OneIn(4) ? (uint64_t{1} << 32) - 40 : 700) {
  for (const TableId table : {kCustomers, kOrders, kItems, kScans}) {
    for (int64_t left = has_large_order_ && table == kItems ? 80 : 1 + world.Below(15); left > 0; --left) {
      const int64_t id = AnyId(table);
      tables_[table][id] = AnyRow(table, id);
    }
  }
}

int64_t Source::AnyId(TableId table) {
  constexpr std::array<uint64_t, kTableCount> kIds = {4, 20, 30, 20};
  return 1 + world_.Below(has_large_order_ && table == kItems ? 100 : kIds[table]);
}

Row Source::AnyRow(TableId table, int64_t id) {
  Row row{.id = id};
  if (table != kCustomers && !world_.OneIn(10)) row.parent = AnyId(static_cast<TableId>(table - 1));
  if (table == kItems && has_large_order_ && !world_.OneIn(4)) row.parent = 1;
  if (!world_.OneIn(6)) row.tag = std::string(1, static_cast<char>('a' + world_.Below(3)));
  if (!world_.OneIn(6)) row.cents = 125 * world_.Below(6) - 130;
  if (world_.OneIn(10)) row.cents = (world_.OneIn(2) ? kCentsMax : INT64_MAX) * (world_.OneIn(2) ? 1 : -1);
  if (!world_.OneIn(8)) row.note = std::to_string(NextLsn()) + std::string(world_.OneIn(4) ? 0 : 60, 'x');
  return row;
}

std::optional<Row> Source::Visible(const Transaction& reader, TableId table, int64_t id) const {
  Rows rows;
  if (tables_[table].contains(id)) rows[id] = tables_[table].at(id);
  for (const Change& change : reader.changes) {
    if (change.table == table) Apply(change, rows);
  }
  return rows.contains(id) ? std::optional(rows[id]) : std::nullopt;
}

bool Source::IsLocked(const Transaction& asker, TableId table, std::optional<int64_t> id) const {
  const auto locks = [&](const Change& change) {
    return change.table == table &&
           (!id || (!change.before && !change.after) || (change.before && change.before->id == id) ||
            (change.after && change.after->id == id));
  };
  return std::ranges::any_of(open_, [&](const Transaction& other) {
    return other.id != asker.id && std::ranges::any_of(other.changes, locks);
  });
}

void Source::Step() {
  const auto position = static_cast<size_t>(world_.Below(kOpenTransactionsMax));
  if (position >= open_.size()) {
    open_.push_back({.id = NextTransactionId(), .first_lsn = NextLsn()});
  } else if (!open_[position].changes.empty() && world_.OneIn(3)) {
    Commit(position);
  } else {
    Write(open_[position]);
  }
}

void Source::Write(Transaction& transaction) {
  constexpr std::array kWeighted = {kCustomers, kOrders, kOrders, kOrders, kItems, kItems, kItems, kItems, kScans};
  const TableId table = kWeighted[world_.Below(kWeighted.size())];
  const std::optional<int64_t> id = world_.OneIn(100) ? std::nullopt : std::optional(AnyId(table));
  if (IsLocked(transaction, table, id)) return;
  Change change{table, NextLsn()};
  world_.Count("truncate", !id);
  if (id) change.before = Visible(transaction, table, *id);
  if (id && !change.before) {
    change.after = AnyRow(table, *id);
    // An insert writes its log record before it waits for the key to be free.
    if (transaction.changes.empty()) change.lsn = transaction.first_lsn;
    world_.Count("reused key", deleted_at_[table].contains(*id));
    world_.Count("reused key with a lower LSN",
                 deleted_at_[table].contains(*id) && deleted_at_[table][*id] > change.lsn);
    world_.Count("child before its parent",
                 change.after->parent && !tables_[table - 1].contains(*change.after->parent));
  } else if (id && world_.OneIn(4)) {
    deleted_at_[table][*id] = change.lsn;
  } else if (id) {
    Update(transaction, change);
  }
  transaction.changes.push_back(std::move(change));
  // A commit takes its time before others can see it.
  transaction.time_us = world_.Now();
}

void Source::Update(const Transaction& transaction, Change& change) {
  const Row other = AnyRow(change.table, AnyId(change.table));
  Row& row = change.after.emplace(*change.before);
  if (world_.OneIn(3)) row.parent = other.parent;
  if (world_.OneIn(3)) row.tag = other.tag;
  if (world_.OneIn(3)) row.cents = other.cents;
  if (world_.OneIn(4)) row.note = other.note;
  if (world_.OneIn(3) && !IsLocked(transaction, change.table, other.id) &&
      !Visible(transaction, change.table, other.id))
    row.id = other.id;
  world_.Count("moved child", row.parent != change.before->parent);
  world_.Count("key change", row.id != change.before->id);
}

void Source::Commit(size_t position) {
  Transaction transaction = std::move(open_[position]);
  open_.erase(open_.begin() + static_cast<ptrdiff_t>(position));
  transaction.end_lsn = NextLsn();
  for (const Change& change : transaction.changes) Apply(change, tables_[change.table]);
  world_.Count("interleaved LSNs", !log_.empty() && transaction.changes.front().lsn < log_.back().changes.back().lsn);
  log_.push_back(std::move(transaction));
}

}  // namespace viewkeeper::simulation
