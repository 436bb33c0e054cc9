#include "views/table/large_group.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr int64_t kOwnBytes = 1024;  // Most of it is the ring's first block.
constexpr int64_t kPartBytes = 96;   // A node of the map.

int64_t Memory(const Chunk& chunk) { return static_cast<int64_t>(chunk.memory_bytes()); }

}  // namespace

LargeGroup::LargeGroup(GroupLedger& ledger, std::string_view store_key, std::vector<std::string> least_keys)
    : ledger_(ledger), store_key_(store_key) {
  if (!least_keys.empty() && !least_keys.front().empty())
    Throw(sqlstate::kCorruption, "a large stored group lacks its first part");
  for (std::string& least_key : least_keys) parts_.try_emplace(parts_.end(), std::move(least_key));
  Charge(kOwnBytes + static_cast<int64_t>(parts_.size()) * kPartBytes);
  ledger_.large_groups.insert(this);
}

LargeGroup::~LargeGroup() {
  ledger_.large_groups.erase(this);
  ledger_.memory_bytes -= directory_bytes_;
  for (const auto& [least_key, part] : parts_) ledger_.memory_bytes -= Memory(part.chunk);
}

void LargeGroup::Charge(int64_t bytes) {
  directory_bytes_ += bytes;
  ledger_.memory_bytes += bytes;
}

Chunk& LargeGroup::Loaded(Part& part) {
  auto& [least_key, state] = part;
  if (state.chunk.empty()) {
    state.chunk = Chunk(std::string_view(ReadPart(ledger_.store.writer_view(), store_key_, least_key)).substr(1));
    if (state.chunk.empty()) Throw(sqlstate::kCorruption, "a part of a large stored group is empty");
    ledger_.memory_bytes += Memory(state.chunk);
    loaded_.Add(&part);
  }
  state.used = true;
  return state.chunk;
}

template <typename Edit>
void LargeGroup::Change(Part& part, Edit edit) {
  if (!part.second.dirty) dirty_.push_back(&part);
  ledger_.Change(part.second.chunk, part.second.dirty, edit);
}

void LargeGroup::AddPart(std::string least_key, Chunk chunk) {
  Part& part = *parts_.try_emplace(std::move(least_key)).first;
  Change(part, [&] { part.second.chunk = std::move(chunk); });
  loaded_.Add(&part);
  Charge(kPartBytes);
  directory_dirty_ = true;
}

void LargeGroup::VisitFrom(std::string_view key, absl::FunctionRef<bool(const Chunk&)> visit) {
  for (auto part = PartFor(key); part != parts_.end() && visit(Loaded(*part));) ++part;
}

void LargeGroup::Put(std::string_view key, std::string_view value) {
  Part& part = *PartFor(key);
  Chunk& chunk = Loaded(part);
  std::optional<Chunk> upper;
  Change(part, [&] {
    chunk.Put(key, value);
    if (chunk.entries().size() > kChunkBytesMax) upper = chunk.Split();
  });
  if (!upper) return;
  std::string least_key(upper->FirstKey());
  AddPart(std::move(least_key), std::move(*upper));
}

void LargeGroup::Erase(std::string_view key) {
  const auto part = PartFor(key);
  Chunk& chunk = Loaded(*part);
  Change(*part, [&] { chunk.Erase(key); });
  if (chunk.empty()) DropPart(part);
}

void LargeGroup::DropPart(Parts::iterator part) {
  const bool was_first = part == parts_.begin();
  ledger_.memory_bytes -= Memory(part->second.chunk);
  Charge(-kPartBytes);
  loaded_.Remove(&*part);
  std::erase(dirty_, &*part);
  dropped_.push_back(part->first);
  parts_.erase(part);
  directory_dirty_ = true;
  if (!was_first || empty()) return;
  // The next part moves to the empty key. Its node stays, and so do the pointers to it.
  Loaded(*parts_.begin());
  Change(*parts_.begin(), [] {});
  Parts::node_type node = parts_.extract(parts_.begin());
  dropped_.push_back(std::exchange(node.key(), ""));
  parts_.insert(std::move(node));
}

void LargeGroup::WriteOut() {
  Store& store = ledger_.store;
  for (const std::string& least_key : std::exchange(dropped_, {}))
    store.Delete(PartKey(store_key_, least_key)).OrThrow();
  if (std::exchange(directory_dirty_, false) && !empty()) {
    std::string directory(1, static_cast<char>(ValueTag::kDirectory));
    for (const auto& [least_key, part] : parts_) AppendSized(least_key, directory);
    store.Put(store_key_, directory).OrThrow();
  }
  std::ranges::sort(dirty_, {}, [](const Part* part) { return std::string_view(part->first); });
  for (Part* part : std::exchange(dirty_, {})) {
    store.PutLent(PartKey(store_key_, part->first), part->second.chunk.Stored(ValueTag::kPart)).OrThrow();
    part->second.dirty = false;
  }
}

void LargeGroup::Sweep() {
  loaded_.Sweep([](const Part& /*part*/) {},
                [&](Part& part) {
                  PartState& state = part.second;
                  if (std::exchange(state.used, false) || state.dirty) return true;
                  ledger_.memory_bytes -= Memory(state.chunk);
                  state.chunk = Chunk();
                  return false;
                });
}

}  // namespace viewkeeper
