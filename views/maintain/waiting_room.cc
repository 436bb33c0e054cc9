#include "views/maintain/waiting_room.h"

#include <algorithm>

#include "views/base/archive.h"
#include "views/maintain/number_key.h"

namespace viewkeeper {

static void AppendStamps(const std::vector<Stamp>& stamps, std::string& out) {
  for (const Stamp& stamp : stamps) AppendStamp(stamp, out);
}
static std::vector<Stamp> ReadStamps(ByteReader& reader) {
  std::vector<Stamp> stamps;
  while (!reader.done()) stamps.push_back(ReadStamp(reader));
  return stamps;
}

void Fields(auto& archive, Handover& it) {
  archive(it.time_us, it.old_key, it.row, it.new_key, it.taken);
  AsBytes(archive, it.earlier, AppendStamps, ReadStamps);
  AsBytes(archive, it.origins, AppendInherited, ReadInherited);
}
void Fields(auto& archive, WaitingRoom::Parked& it) {
  AsBytes(archive, it.event.stamp, AppendStamp, ReadStamp);
  archive(it.event.table, it.event.table_part, it.event.is_insert, it.event.changes_key, it.event.has_placeholder,
          it.row);
}

namespace {

template <typename Record>
void EditAll(GroupCache& cache, GroupSpace& space, uint32_t table_id, absl::FunctionRef<void(Record&)> edit) {
  const auto edit_group = [&](Group& group) {
    std::vector<std::pair<std::string, Record>> records;
    group.Scan({}, 0, [&](const Entry& entry) {
      records.emplace_back(entry.key, Unpack<Record>(entry.value));
      return true;
    });
    for (auto& [key, record] : records) {
      edit(record);
      space.Put(group, key, Pack(record));
    }
  };
  space.VisitGroups(NumberKey({table_id}), edit_group, [&] { cache.Relieve(); });
}

}  // namespace

WaitingRoom::WaitingRoom(const Plan& plan, GroupCache& cache, SourceLedger& ledger)
    : plan_(plan),
      cache_(cache),
      ledger_(ledger),
      parked_(cache.Space(kParkedSpace)),
      handovers_(cache.Space(kHandoverSpace)) {}

Group& WaitingRoom::ParkedGroup(uint32_t table, std::string_view key) {
  return parked_.At(NumberKey({IdOf(table)}).append(key));
}

bool WaitingRoom::AnyParked(uint32_t table, std::string_view key) { return !ParkedGroup(table, key).empty(); }

bool WaitingRoom::HasParkedBefore(const RowEvent& event) {
  if (!HasParked(event.table, event.key)) return false;
  return !ParkedGroup(event.table, event.key).Scan({}, 0, [&](const Entry& entry) {
    return !EventOrder(ledger_).IsAfter(event.stamp, Unpack<Parked>(entry.value).event.stamp);
  });
}

void WaitingRoom::Park(const RowEvent& event) {
  Group& group = ParkedGroup(event.table, event.key);
  const SourcePosition& at = event.stamp.position;
  const std::string key = NumberKey({at.time_us, static_cast<int64_t>(at.transaction),
                                     static_cast<int64_t>(at.change_order), event.is_delete() ? 0 : 1});
  if (group.Find(key)) return;
  parked_.Put(group, key, Pack(Parked{event, std::string(event.row)}));
  ++ledger_.tables[event.table].parked;
  ledger_.dirty = true;
}

std::vector<WaitingRoom::Parked> WaitingRoom::Release(uint32_t table, std::string_view key) {
  Group& group = ParkedGroup(table, key);
  std::vector<Parked> events;
  std::vector<std::string> entry_keys;
  group.Scan({}, 0, [&](const Entry& entry) {
    // An insertion sort, as the order of events is not a strict one where clocks have jumped. They are nearly sorted.
    auto parked = Unpack<Parked>(entry.value);
    auto place = events.end();
    while (place != events.begin() && EventOrder(ledger_).IsAfter(std::prev(place)->event.stamp, parked.event.stamp))
      --place;
    events.insert(place, std::move(parked));
    entry_keys.emplace_back(entry.key);
    return true;
  });
  for (const std::string& entry_key : entry_keys) parked_.Erase(group, entry_key);
  ledger_.tables[table].parked -= static_cast<int64_t>(events.size());
  ledger_.dirty = true;
  return events;
}

std::vector<std::pair<uint32_t, std::string>> WaitingRoom::ParkedRows() {
  std::vector<std::pair<uint32_t, std::string>> rows;
  parked_.VisitGroups(
      {},
      [&](Group& group) {
        group.Scan({}, 0, [&](const Entry& entry) {
          const uint32_t table = Unpack<Parked>(entry.value).event.table;
          rows.emplace_back(table, group.key().substr(NumberKey({IdOf(table)}).size()));
          return false;
        });
      },
      [&] { cache_.Relieve(); });
  return rows;
}

Group& WaitingRoom::HandoverGroup(uint32_t table, const Stamp& stamp) {
  const SourcePosition& at = stamp.position;
  return handovers_.At(NumberKey({IdOf(table), at.time_us, static_cast<int64_t>(at.transaction),
                                  static_cast<int64_t>(at.change_order), static_cast<int64_t>(stamp.kind)}));
}

Handover WaitingRoom::FindHandover(uint32_t table, const Stamp& stamp) {
  const std::optional<std::string_view> found = HandoverGroup(table, stamp).Find({});
  return found ? Unpack<Handover>(*found) : Handover();
}

void WaitingRoom::PutHandover(uint32_t table, const Stamp& stamp, Handover handover) {
  handover.time_us = stamp.position.time_us;
  handovers_.Put(HandoverGroup(table, stamp), {}, Pack(handover));
}

void WaitingRoom::EraseHandover(uint32_t table, const Stamp& stamp) {
  handovers_.Erase(HandoverGroup(table, stamp), {});
}

void WaitingRoom::ForgetHandoversBefore(int64_t time_us) {
  handovers_.VisitGroups(
      {},
      [&](Group& group) {
        const std::optional<std::string_view> found = group.Find({});
        if (!found) return;
        const auto handover = Unpack<Handover>(*found);
        if ((handover.taken || handover.new_key.empty()) && handover.time_us < time_us) handovers_.Erase(group, {});
      },
      [&] { cache_.Relieve(); });
}

void WaitingRoom::EditParked(uint32_t table, absl::FunctionRef<void(Parked&)> edit) {
  EditAll(cache_, parked_, IdOf(table), edit);
}

void WaitingRoom::EditHandovers(uint32_t table, absl::FunctionRef<void(Handover&)> edit) {
  EditAll(cache_, handovers_, IdOf(table), edit);
}

}  // namespace viewkeeper
