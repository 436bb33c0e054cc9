#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "views/table/group_ledger.h"
#include "views/table/sweep_ring.h"

namespace viewkeeper {

// Holds an ordinary order whole, and keeps a change to a large group from rewriting much.
inline constexpr size_t kChunkBytesMax = 4096;

// The parts of a group that has outgrown one chunk. They are read when first needed. Storage faults are thrown.
class LargeGroup {
 public:
  // `store_key` outlives it. `least_keys` is the stored directory, if there is one.
  LargeGroup(GroupLedger& ledger, std::string_view store_key, std::vector<std::string> least_keys);
  ~LargeGroup();
  LargeGroup(const LargeGroup&) = delete;
  LargeGroup& operator=(const LargeGroup&) = delete;

  bool empty() const { return parts_.empty(); }
  // The first part's least key is empty.
  void AddPart(std::string least_key, Chunk chunk);

  // These require: !empty().
  const Chunk& ChunkFor(std::string_view key) { return Loaded(*PartFor(key)); }
  // Visits the chunks from that of `key` on, until `visit` returns false.
  void VisitFrom(std::string_view key, absl::FunctionRef<bool(const Chunk&)> visit);
  void Put(std::string_view key, std::string_view value);
  void Erase(std::string_view key);

  // Writes the changed parts and, unless it is empty, the directory.
  void WriteOut();
  // Forgets some unchanged parts that have not been used for a turn of the ring.
  void Sweep();

 private:
  struct PartState {
    [[no_unique_address]] Chunk chunk;  // Empty until it is read.
    bool dirty = false;
    bool used = false;
  };
  using Parts = std::map<std::string, PartState, std::less<>>;  // By least key.
  using Part = Parts::value_type;

  Parts::iterator PartFor(std::string_view key) { return std::prev(parts_.upper_bound(key)); }
  Chunk& Loaded(Part& part);
  template <typename Edit>
  void Change(Part& part, Edit edit);
  void DropPart(Parts::iterator part);
  void Charge(int64_t bytes);

  GroupLedger& ledger_;
  std::string_view store_key_;
  Parts parts_;
  SweepRing<Part*> loaded_;
  std::vector<Part*> dirty_;
  std::vector<std::string> dropped_;  // The least keys of parts that the store may still have.
  int64_t directory_bytes_ = 0;       // Charged to the ledger.
  bool directory_dirty_ = false;
};

}  // namespace viewkeeper
