#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/kafka/consumer_group.h"
#include "service/shard/peers.h"
#include "service/shard/shard.h"
#include "service/shard/shard_folders.h"
#include "views/base/published.h"

namespace viewkeeper {

// Where the partitions are, as far as one instance knows.
struct Placement {
  std::string address;               // Its own.
  std::vector<std::string> members;  // As in GroupState.
  std::vector<std::string> owners;   // As last seen in a stable group. Empty until the partitions have been counted.
  std::map<int32_t, std::shared_ptr<const Shard>> shards;
  bool is_full = false;              // It holds as many as it may.
  std::optional<Error> group_fault;  // Why the group could not be seen the last time.
  std::optional<Error> not_ready;

  int32_t partitions() const { return static_cast<int32_t>(owners.size()); }
  const std::string& OwnerOf(int32_t partition) const { return owners[static_cast<size_t>(partition)]; }
  bool Owns(int32_t partition) const { return OwnerOf(partition) == address; }
  // Null unless it holds the partition, and its store is open.
  std::shared_ptr<OpenShard> Open(int32_t partition) const;
  // Absent if it serves the partition.
  std::optional<Error> WhyNotServed(int32_t partition) const;
  // The other members, with the partition's owner first.
  std::vector<std::string> PeersFor(int32_t partition) const;
};

struct MemberOptions {
  std::string address;
  std::optional<int32_t> capacity;  // The most partitions to hold. Without it, all.
  bool has_source = false;
  // What it throws is final.
  std::function<std::unique_ptr<ShardWork>(int32_t partition, int32_t partitions, const std::string& folder)> make_work;
};

// Brings the shards that an instance holds in line with what its group has assigned to it. It loads one partition at a
// time, and drops one only when the new owner is ready with it, so a partition that moves is served throughout.
class Member {
 public:
  // Opens the shards in the folder, and serves them though the group may not be seen. Throws a Failure.
  Member(MemberOptions options, const std::string& data_folder, Peers& peers);
  ~Member();  // Requires: nobody holds a placement.

  // To be called a few times a second, on one thread. Throws a Failure if the instance cannot go on.
  void Tend(const Result<GroupState>& group, Shard::Clock::time_point now);

  std::shared_ptr<const Placement> placement() const { return published_.Get(); }  // Any thread.

 private:
  void NoteGroup(const Result<GroupState>& group);
  void Hold(int32_t partition);
  void DropLost();
  void LoadNext();
  bool Reload(int32_t partition, Shard& shard);
  std::optional<Error> WhyNotReady();
  void Publish();

  const MemberOptions options_;
  const ShardFolders folders_;
  Peers& peers_;
  Placement known_;
  bool has_been_ready_ = false;
  Published<Placement> published_;
  std::map<int32_t, std::shared_ptr<Shard>> shards_;
};

}  // namespace viewkeeper
