#pragma once

#include <cstdint>
#include <string>

namespace viewkeeper {

// An open file with an advisory lock, which ends with the object or the process. Faults throw a Failure.
class AdvisoryLock {
 public:
  enum class Access : uint8_t { kCreate, kRead };

  AdvisoryLock(std::string path, Access access);
  AdvisoryLock(AdvisoryLock&& other) noexcept;
  ~AdvisoryLock();

  // False if somebody else holds the lock in any way.
  bool TryLockExclusive();
  void WaitForShared();
  void Unlock();

 private:
  bool Apply(int operation);

  std::string path_;
  int descriptor_;
};

// Makes the folder's list of names outlast a power cut. Throws a Failure.
void SyncFolder(const std::string& folder);

// Creates the folder and its parents so that they outlast a power cut. Throws a Failure.
void CreateFolder(const std::string& folder);

// Of the files directly in `folder`. One that vanishes meanwhile counts as empty.
uint64_t SizeOfFiles(const std::string& folder);

}  // namespace viewkeeper
