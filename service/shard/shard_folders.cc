#include "service/shard/shard_folders.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>

#include "views/base/error.h"
#include "views/store/data_folder.h"

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRemovedSuffix = ".removed";

void Check(const std::error_code& fault, std::string_view action, const std::string& path) {
  if (fault) Throw(sqlstate::kIo, "cannot {} {}: {}", action, path, fault.message());
}

void RemoveAll(const std::string& path) {
  std::error_code fault;
  fs::remove_all(path, fault);
  Check(fault, "remove", path);
}

AdvisoryLock CreateAndLock(const std::string& folder) {
  CreateFolder(folder);
  return LockDataFolder(folder);
}

}  // namespace

std::string ShardFolderName(int32_t partition, int32_t partitions) {
  return fmt::format("partition-{}-of-{}", partition, partitions);
}

ShardFolders::ShardFolders(std::string folder) : folder_(std::move(folder)), lock_(CreateAndLock(folder_)) {
  std::error_code fault;
  for (fs::directory_iterator entry(folder_, fault), end; !fault && entry != end; entry.increment(fault))
    Take(entry->path().filename());
  Check(fault, "read the data folder", folder_);
  std::ranges::sort(found_);
}

void ShardFolders::Take(const std::string& name) {
  if (IsPassedOver(name)) return;
  const std::vector<std::string> words = absl::StrSplit(name, absl::ByAnyChar("-."));
  int32_t partition = 0;
  int32_t partitions = 0;
  const bool has_numbers = words.size() >= 4 && absl::SimpleAtoi(words[1], &partition) &&
                           absl::SimpleAtoi(words[3], &partitions) && partition < partitions;
  const std::string expected = ShardFolderName(partition, partitions);
  if (has_numbers && name == expected + std::string(kRemovedSuffix)) return RemoveAll(fs::path(folder_) / name);
  if (!has_numbers || name != expected || (partitions_ != 0 && partitions_ != partitions)) {
    Throw(MakeError(sqlstate::kWrongState, "the data folder {} holds {}, which is not one of its shards", folder_, name)
              .WithHint("give --data an empty or new folder"));
  }
  partitions_ = partitions;
  found_.push_back(partition);
}

std::string ShardFolders::PathOf(int32_t partition, int32_t partitions) const {
  return fs::path(folder_) / ShardFolderName(partition, partitions);
}

void RemoveShardFolder(const std::string& path) {
  const std::string removed = path + std::string(kRemovedSuffix);
  RemoveAll(removed);
  std::error_code fault;
  fs::rename(path, removed, fault);
  if (fault == std::errc::no_such_file_or_directory) return;
  Check(fault, "remove", path);
  SyncFolder(fs::path(path).parent_path());
  RemoveAll(removed);
}

}  // namespace viewkeeper
