#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "views/store/store.h"

// Both libraries take a damaged or missing end of a log for a write that a crash cut short, and open at an earlier
// state. A witness tells the two apart: it notes, in another file, what has been synced. It is written only afterwards
// and is never synced itself, so it costs next to nothing, and a crash can leave it behind the log but not ahead.
// Faults throw a Failure.
namespace viewkeeper {

//   file = three numbers | XXH3 of them      8 bytes each, big-endian
class WitnessFile {
 public:
  using Note = std::array<uint64_t, 3>;

  // All zero if the file is missing or torn.
  static Note Read(const std::string& path);

  explicit WitnessFile(std::string path);
  WitnessFile(const WitnessFile&) = delete;
  ~WitnessFile();

  void Write(const Note& note);

 private:
  std::string path_;
  int descriptor_;
};

// Each commit stores its own number, and the witness then notes it.
class CommitWitness {
 public:
  static constexpr std::string_view kKey = "\xff#";

  static uint64_t Witnessed(const std::string& path) { return WitnessFile::Read(path)[0]; }
  // Returns the number of the store's last commit, or refuses the store. Requires: `witnessed` was read first.
  static uint64_t Require(uint64_t witnessed, StoreReader& store, std::string_view store_path);

  CommitWitness(const std::string& path, StoreReader& store, std::string_view store_path)
      : commits_(Require(Witnessed(path), store, store_path)), file_(path) {}

  // What the open transaction must store under kKey.
  std::string NextNumber() const;
  // Requires: that transaction is durable.
  void NoteCommit() { file_.Write({++commits_}); }

 private:
  uint64_t commits_;
  WitnessFile file_;
};

}  // namespace viewkeeper
