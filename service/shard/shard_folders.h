#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "views/store/files.h"

namespace viewkeeper {

// "partition-3-of-12": the folder of a shard's store, and of a backup of it.
std::string ShardFolderName(int32_t partition, int32_t partitions);

// A sharded instance's data folder, which has a store's folder for each partition that it holds. Faults throw a
// Failure.
class ShardFolders {
 public:
  // Creates and locks the folder, and finishes any removal that a crash cut short. Refuses one that holds anything
  // else.
  explicit ShardFolders(std::string folder);

  // What was there when it was opened. With no folder, `partitions` is 0.
  const std::vector<int32_t>& found() const { return found_; }
  int32_t partitions() const { return partitions_; }

  std::string PathOf(int32_t partition, int32_t partitions) const;

 private:
  void Take(const std::string& name);

  const std::string folder_;
  AdvisoryLock lock_;
  std::vector<int32_t> found_;
  int32_t partitions_ = 0;
};

// Of a path from PathOf(), if it exists. A crash leaves all of the folder or none.
void RemoveShardFolder(const std::string& path);

}  // namespace viewkeeper
