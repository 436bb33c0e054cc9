#include "service/shard/member.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

std::string BackupPathOf(int32_t partition) { return PartitionPath(partition) + "/v1/backup"; }

Error OfPartition(int32_t partition, Error error) {
  error.message = fmt::format("partition {}: {}", partition, error.message);
  return error;
}

}  // namespace

std::shared_ptr<OpenShard> Placement::Open(int32_t partition) const {
  const auto held = shards.find(partition);
  return held == shards.end() ? nullptr : held->second->open();
}

std::optional<Error> Placement::WhyNotServed(int32_t partition) const {
  if (const auto held = shards.find(partition); held != shards.end()) return held->second->WhyNotServed();
  const std::string& owner = OwnerOf(partition);
  if (owner.empty()) return MakeError(kNotServed, "the group has not assigned it");
  if (owner != address) return MakeError(kNotServed, "it belongs to {}", owner);
  if (!is_full) return MakeError(kNotServed, "it waits for its turn to be loaded");
  return MakeError(kNotServed, "its owner has no room for it").WithHint("add an instance, or raise --shard-capacity");
}

std::vector<std::string> Placement::PeersFor(int32_t partition) const {
  std::vector<std::string> peers = members;
  std::erase(peers, address);
  std::ranges::stable_partition(peers, [&](const std::string& peer) { return peer == OwnerOf(partition); });
  return peers;
}

Member::Member(MemberOptions options, const std::string& data_folder, Peers& peers)
    : options_(std::move(options)), folders_(data_folder), peers_(peers), known_{.address = options_.address} {
  known_.owners.resize(static_cast<size_t>(folders_.partitions()));
  Publish();
  for (const int32_t partition : folders_.found()) Hold(partition);
  Publish();
}

Member::~Member() {
  for (const auto& [partition, shard] : shards_) shard->Stop();
  // Their threads read the placement, which must not be what destroys them.
  for (const auto& [partition, shard] : shards_) {
    while (!shard->has_ended()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void Member::Tend(const Result<GroupState>& group, Shard::Clock::time_point now) {
  NoteGroup(group);
  Publish();
  std::erase_if(shards_, [](const auto& entry) { return entry.second->has_ended(); });
  for (const auto& [partition, shard] : shards_) shard->Review(now);
  // An assignment that cannot be confirmed may be out of date.
  if (group.ok() && group->is_stable) {
    DropLost();
    LoadNext();
  }
  Publish();
  peers_.Recheck(known_.members);
}

void Member::NoteGroup(const Result<GroupState>& group) {
  if (!group.ok()) {
    if (group.error().sqlstate == sqlstate::kWrongState) Throw(group.error());
    if (!known_.group_fault) Log(LogLevel::kWarning, "still trying: {}", group.error().ToString());
    known_.group_fault = group.error();
    return;
  }
  known_.group_fault.reset();
  if (known_.owners.empty()) known_.owners.resize(group->owners.size());
  if (known_.owners.size() != group->owners.size()) {
    Throw(MakeError(sqlstate::kWrongState, "the topic has {} partitions, but the shards were made for {}",
                    group->owners.size(), known_.owners.size())
              .WithHint("once the connector routes to all of them, start every instance on an empty data folder, "
                        "with --source URL"));
  }
  known_.members = group->members;
  if (!group->is_stable || known_.owners == group->owners) return;
  known_.owners = group->owners;
  std::vector<int32_t> owned;
  for (int32_t partition = 0; partition < known_.partitions(); ++partition) {
    if (known_.Owns(partition)) owned.push_back(partition);
  }
  Log(LogLevel::kInfo, "the group has {} members, and assigns to this one the partitions [{}] of {}",
      known_.members.size(), absl::StrJoin(owned, ", "), known_.partitions());
}

void Member::Hold(int32_t partition) {
  const auto backup_urls = [this, partition] {
    std::vector<std::string> urls;
    const std::vector<std::string> peers = placement()->PeersFor(partition);
    for (const std::string& peer : peers) {
      if (peers_.Grants(peer, PartitionPath(partition) + "/readyz")) urls.push_back(peer + BackupPathOf(partition));
    }
    return urls;
  };
  const std::string folder = folders_.PathOf(partition, known_.partitions());
  shards_[partition] = std::make_shared<Shard>(Shard::Options{partition, folder, options_.has_source, backup_urls},
                                               options_.make_work(partition, known_.partitions(), folder));
}

// Two instances cannot each drop a partition for the other's sake: one that drops it has first stopped calling it
// owned.
void Member::DropLost() {
  for (const auto& [partition, shard] : shards_) {
    const std::string& owner = known_.OwnerOf(partition);
    if (owner.empty() || owner == known_.address || shard->is_dropping()) continue;
    if (!shard->is_expendable() && !peers_.Grants(owner, PartitionPath(partition) + std::string(kOwnedPath))) continue;
    Log(LogLevel::kInfo, "dropping partition {}, which belongs to {}", partition, owner);
    shard->Drop();
  }
}

void Member::LoadNext() {
  if (std::ranges::any_of(shards_, [](const auto& entry) { return entry.second->is_loading(); })) return;
  for (int32_t partition = 0; partition < known_.partitions(); ++partition) {
    if (!known_.Owns(partition)) continue;
    if (const auto held = shards_.find(partition); held != shards_.end()) {
      if (held->second->needs_reload() && Reload(partition, *held->second)) return;
    } else if (!options_.capacity || std::ssize(shards_) < *options_.capacity) {
      return Hold(partition);
    }
  }
}

// Says whether there is a better place to load it from. If not, it stays as it is.
bool Member::Reload(int32_t partition, Shard& shard) {
  const auto gives_copy = [&](const std::string& peer) {
    return peers_.Grants(peer, PartitionPath(partition) + "/readyz") && peers_.Grants(peer, BackupPathOf(partition));
  };
  if (std::ranges::any_of(known_.PeersFor(partition), gives_copy)) {
    shard.StartOver();
    return true;
  }
  if (options_.has_source) shard.LoadFromSource();
  return options_.has_source;
}

// Once ready, it stays so while it loads more. Else one instance's death would make all the others unready.
std::optional<Error> Member::WhyNotReady() {
  for (const auto& [partition, shard] : shards_) {
    const std::shared_ptr<OpenShard> open = shard->open();
    if (open && open->monitor.stop_cause() && !open->WhyNotServed())
      return OfPartition(partition, *open->monitor.stop_cause());
  }
  if (has_been_ready_) return std::nullopt;
  const bool is_assigned =
      std::ranges::count(known_.members, known_.address) > 0 && std::ranges::count(known_.owners, "") == 0;
  if (!is_assigned && (!known_.group_fault || shards_.empty()))
    return known_.group_fault.value_or(MakeError(kNotServed, "the group has not yet divided the partitions"));
  for (int32_t partition = 0; partition < known_.partitions(); ++partition) {
    if (is_assigned ? !known_.Owns(partition) : !shards_.contains(partition)) continue;
    if (const std::optional<Error> why = known_.WhyNotServed(partition)) return OfPartition(partition, *why);
  }
  has_been_ready_ = true;
  return std::nullopt;
}

void Member::Publish() {
  known_.shards = {shards_.begin(), shards_.end()};
  known_.is_full = options_.capacity && std::ssize(shards_) >= *options_.capacity;
  known_.not_ready = WhyNotReady();
  published_.Set(std::make_shared<const Placement>(known_));
}

}  // namespace viewkeeper
