#include "tests/simulation/connector.h"

#include <fmt/core.h>

#include <algorithm>

namespace viewkeeper::simulation {
namespace {

constexpr size_t kPartitionsMax = 6;
constexpr size_t kToastedFromBytes = 50;

std::string TextJson(const std::optional<std::string>& text) { return text ? '"' + *text + '"' : "null"; }

}  // namespace

std::string RowJson(TableId table, const Row& row, bool with_placeholder) {
  return fmt::format(R"({{"id":{},"{}":{},"tag":{},"amount":{},"note":{}}})", row.id, kParentColumns[table],
                     row.parent ? std::to_string(*row.parent) : "null", TextJson(row.tag),
                     row.cents ? DecimalJson(*row.cents) : "null",
                     with_placeholder ? std::string(kPlaceholderJson) : TextJson(row.note));
}

Connector::Connector(World& world, Source& source)
    : world_(world),
      source_(source),
      keyed_by_order_(!world.OneIn(3)),
      identity_(static_cast<Identity>(world.Below(3))),
      sends_run_ids_(!world.OneIn(4)),
      partitions_(static_cast<size_t>(1 + world.Below(4))) {
  QueueStartUpSnapshot();
}

int64_t Connector::MessageKey(TableId table, const Row& row) const {
  return keyed_by_order_ && table == kItems ? row.parent.value_or(0) : row.id;
}

bool Connector::Send() {
  if (queue_.empty()) {
    if (next_ == source_.log().size()) return false;
    QueueTransaction();
  }
  auto [event, key] = std::move(queue_.front());
  queue_.pop_front();
  in_start_up_ &= !queue_.empty();
  event.run = run_;
  event.sent_us = world_.Now();
  if (event.op != 'r' || in_start_up_) last_position_ = event;
  partitions_[static_cast<size_t>(key.value_or(world_.Below(60))) % partitions_.size()].push_back(std::move(event));
  ++events_sent_;
  if (queue_.empty() && world_.OneIn(10)) stored_ = next_;
  return true;
}

void Connector::Disturb() {
  const int64_t choice = world_.Below(10);
  const bool is_idle = queue_.empty() && last_position_;
  if (choice < 3) {
    Kill();
  } else if (choice == 3) {
    world_.Count("start-up snapshot again");
    QueueStartUpSnapshot();
  } else if (choice == 4 && partitions_.size() < kPartitionsMax) {
    world_.Count("partition added");
    partitions_.emplace_back();
  } else if (choice < 7) {
    if (is_idle) QueueRequestedSnapshot(false);
  } else {
    // An incremental snapshot sends a row only when the stream has reached the moment at which it was read.
    while (Send()) {
    }
    if (last_position_) QueueRequestedSnapshot(true);
  }
}

void Connector::NewRun() {
  if (sends_run_ids_) run_ = fmt::format("run {}", ++runs_);
  queue_.clear();
  last_position_.reset();
}

void Connector::Kill() {
  world_.Count("start-up snapshot killed", in_start_up_);
  if (in_start_up_) return QueueStartUpSnapshot();
  const bool in_snapshot = !queue_.empty() && queue_.front().event.op == 'r';
  world_.Count("requested snapshot killed", in_snapshot);
  world_.Count("transaction killed", !queue_.empty() && !in_snapshot);
  world_.Count("replayed suffix", stored_ < next_);
  NewRun();
  next_ = stored_;
}

// What was committed and not yet streamed is never sent, or else is streamed though the snapshot holds it.
void Connector::QueueStartUpSnapshot() {
  if (std::ranges::all_of(source_.tables(), &Rows::empty)) return;
  NewRun();
  const size_t committed = source_.log().size();
  first_ = stored_ = next_ = reached_ = committed - static_cast<size_t>(world_.Below(committed - reached_ + 1));
  world_.Count("snapshot newer than its position", next_ < committed);
  const Event event{.snapshot = "true",
                    .time_us = world_.Now(),
                    .transaction = source_.NextTransactionId(),
                    .lsn = source_.NextLsn()};
  for (const TableId table : {kCustomers, kOrders, kItems, kScans}) {
    has_skipped_an_empty_table_ |= source_.tables()[table].empty();
    QueueRows(table, event, false);
  }
  queue_.back().event.snapshot = "last";
  in_start_up_ = true;
}

void Connector::QueueRequestedSnapshot(bool incremental) {
  world_.Count(incremental ? "incremental snapshot" : "blocking snapshot");
  QueueRows(static_cast<TableId>(world_.Below(kTableCount)),
            {.snapshot = incremental ? "incremental" : "true",
             .time_us = world_.Now(),
             .transaction = last_position_->transaction,
             .previous_commit = last_position_->previous_commit,
             .lsn = last_position_->lsn},
            world_.OneIn(2));
  if (!incremental && !queue_.empty()) queue_.back().event.snapshot = "last";
}

void Connector::QueueRows(TableId table, Event event, bool filtered) {
  snapshot_time_us_ = event.time_us;
  event.op = 'r';
  event.table = kTableNames[table];
  for (const auto& [id, row] : source_.tables()[table]) {
    event.after = RowJson(table, row);
    if (!filtered || world_.OneIn(2)) queue_.push_back({event, MessageKey(table, row)});
  }
}

void Connector::QueueTransaction() {
  const Transaction& transaction = source_.log()[next_];
  Event event{.time_us = transaction.time_us, .transaction = static_cast<uint32_t>(transaction.id)};
  if (next_ > first_) {
    event.previous_commit = source_.log()[next_ - 1].end_lsn;
  } else if (next_ < reached_ && world_.OneIn(2)) {
    world_.Count("first transaction repeated with another sequence");
    event.previous_commit = transaction.changes.back().lsn;
  }
  for (const Change& change : transaction.changes) QueueChange(change, event);
  reached_ = std::max(reached_, ++next_);
}

void Connector::QueueChange(const Change& change, Event event) {
  const auto& [table, lsn, before, after] = change;
  event.table = kTableNames[table];
  event.lsn = lsn;
  const auto queue = [&](char op, std::string old_row, std::string new_row, std::optional<int64_t> key) {
    event.op = op;
    event.before = std::move(old_row);
    event.after = std::move(new_row);
    queue_.push_back({event, key});
  };
  if (!before && !after) return queue('t', "null", "null", std::nullopt);
  if (!before) return queue('c', "null", RowJson(table, *after), MessageKey(table, *after));

  Row old = *before;
  if (identity_ != Identity::kFull) old = {old.id, identity_ == Identity::kIndexWithOrder ? old.parent : std::nullopt};
  const int64_t old_key = MessageKey(table, old);
  world_.Count("key-only delete to the wrong partition", !after && old_key != MessageKey(table, *before));
  if (!after) return queue('d', RowJson(table, old), "null", old_key);

  const bool placeholder = identity_ != Identity::kFull && after->note == before->note &&
                           after->note.value_or("").size() >= kToastedFromBytes;
  const bool changes_key = after->id != before->id;
  world_.Count("placeholder", placeholder);
  world_.Count("placeholder in a key change", placeholder && changes_key);
  world_.Count("placeholder in a move", placeholder && MessageKey(table, *after) != MessageKey(table, *before));
  if (placeholder && changes_key) handover_lsns_.insert(lsn);
  const bool has_old_row = changes_key || identity_ != Identity::kDefault;
  if (!has_old_row || old_key == MessageKey(table, *after)) {
    return queue('u', has_old_row ? RowJson(table, old) : "null", RowJson(table, *after, placeholder),
                 MessageKey(table, *after));
  }
  event.has_key_change_header = true;
  queue('d', RowJson(table, old), "null", old_key);
  queue('c', "null", RowJson(table, *after, placeholder), MessageKey(table, *after));
}

}  // namespace viewkeeper::simulation
