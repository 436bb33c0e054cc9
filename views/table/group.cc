#include "views/table/group.h"

#include <algorithm>
#include <utility>

namespace viewkeeper {
namespace {

// Holds an ordinary order whole, and keeps a change to a large group from rewriting much.
constexpr size_t kChunkBytesMax = 4096;
// What a store spends on a key beyond its value.
constexpr int64_t kWriteOverheadBytes = 24;
constexpr int64_t kTableSlotBytes = 24;

int64_t Size(const Chunk& chunk) { return static_cast<int64_t>(chunk.stored().size()); }
int64_t Memory(const Chunk& chunk) { return static_cast<int64_t>(chunk.memory_bytes()); }

}  // namespace

Group::Group(GroupLedger& ledger, std::string store_key, std::string stored)
    : ledger_(ledger), store_key_(std::move(store_key)), whole_(ValueTag::kWholeGroup), in_store_(!stored.empty()) {
  if (in_store_ && TagOf(stored) == ValueTag::kDirectory) {
    large_ = std::make_unique<Large>();
    for (std::string& least_key : ReadDirectory(stored)) large_->parts.push_back({std::move(least_key)});
  } else if (in_store_) {
    whole_ = Chunk(std::move(stored));
  }
  ledger_.memory_bytes += HeadBytes();
}

Group::~Group() {
  ledger_.memory_bytes -= HeadBytes();
  Trim(UINT64_MAX);
}

int64_t Group::HeadBytes() const {
  const size_t directory = is_large() ? large_->parts.size() * sizeof(Part) : 0;
  return static_cast<int64_t>(sizeof(Group) + store_key_.size() + directory) + kTableSlotBytes + Memory(whole_);
}

size_t Group::PartFor(std::string_view key) const {
  const auto after = std::upper_bound(
      large_->parts.begin() + 1, large_->parts.end(), key,
      [](std::string_view wanted, const Part& part) { return CompareKeys(wanted, part.least_key) < 0; });
  return static_cast<size_t>(after - large_->parts.begin()) - 1;
}

Chunk& Group::Loaded(size_t part) {
  Part& found = large_->parts[part];
  if (!found.chunk) {
    found.chunk = std::make_unique<Chunk>(ReadPart(ledger_.store.writer_view(), store_key_, found.least_key));
    ledger_.memory_bytes += Memory(*found.chunk);
  }
  found.used = ledger_.clock;
  return *found.chunk;
}

template <typename Edit>
void Group::Change(Chunk& chunk, bool& dirty, Edit edit) {
  ledger_.memory_bytes -= Memory(chunk);
  ledger_.dirty_bytes += dirty ? -Size(chunk) : kWriteOverheadBytes;
  edit();
  ledger_.memory_bytes += Memory(chunk);
  ledger_.dirty_bytes += Size(chunk);
  if (!dirty_) ++ledger_.dirty_groups;
  dirty = true;
  dirty_ = true;
}

void Group::Put(std::string_view key, std::string_view value) {
  if (is_large()) {
    const size_t part = PartFor(key);
    Chunk& chunk = Loaded(part);
    Change(chunk, large_->parts[part].dirty, [&] { chunk.Put(key, value); });
    return SplitIfFull(part);
  }
  std::optional<Chunk> upper;
  Change(whole_, dirty_, [&] {
    whole_.Put(key, value);
    if (whole_.stored().size() > kChunkBytesMax) upper = whole_.Split();
  });
  if (!upper) return;
  Chunk lower(ValueTag::kWholeGroup);
  Change(whole_, dirty_, [&] { std::swap(lower, whole_); });
  lower.SetTag(ValueTag::kPart);
  large_ = emptied_ ? std::move(emptied_) : std::make_unique<Large>();
  InsertPart(0, "", std::move(lower));
  std::string least_key(upper->FirstKey());
  InsertPart(1, std::move(least_key), std::move(*upper));
}

void Group::InsertPart(size_t position, std::string least_key, Chunk chunk) {
  ledger_.memory_bytes += Memory(chunk) + static_cast<int64_t>(sizeof(Part));
  ledger_.dirty_bytes += Size(chunk) + kWriteOverheadBytes;
  large_->parts.insert(large_->parts.begin() + static_cast<ptrdiff_t>(position),
                       Part{std::move(least_key), std::make_unique<Chunk>(std::move(chunk)), true, ledger_.clock});
  large_->directory_dirty = true;
}

void Group::SplitIfFull(size_t part) {
  Chunk& chunk = *large_->parts[part].chunk;
  if (chunk.stored().size() <= kChunkBytesMax) return;
  std::optional<Chunk> upper;
  Change(chunk, large_->parts[part].dirty, [&] { upper = chunk.Split(); });
  if (!upper) return;
  std::string least_key(upper->FirstKey());
  InsertPart(part + 1, std::move(least_key), std::move(*upper));
}

bool Group::Erase(std::string_view key) {
  Chunk& chunk = ChunkFor(key);
  if (!chunk.Find(key)) return false;
  const size_t part = is_large() ? PartFor(key) : 0;
  Change(chunk, is_large() ? large_->parts[part].dirty : dirty_, [&] { chunk.Erase(key); });
  if (is_large() && chunk.empty()) DropPart(part);
  return true;
}

void Group::DropPart(size_t part) {
  std::vector<Part>& parts = large_->parts;
  ledger_.memory_bytes -= Memory(*parts[part].chunk) + static_cast<int64_t>(sizeof(Part));
  large_->dropped.push_back(std::move(parts[part].least_key));
  large_->directory_dirty = true;
  parts.erase(parts.begin() + static_cast<ptrdiff_t>(part));
  if (parts.empty()) {
    emptied_ = std::move(large_);
  } else if (part == 0) {
    Chunk& first = Loaded(0);
    Change(first, parts[0].dirty, [] {});
    large_->dropped.push_back(std::exchange(parts[0].least_key, ""));
  }
}

void Group::WriteOut() {
  Store& store = ledger_.store;
  if (Large* large = is_large() ? large_.get() : emptied_.get()) {
    for (const std::string& least_key : std::exchange(large->dropped, {}))
      store.Delete(PartKey(store_key_, least_key)).OrThrow();
    emptied_.reset();
  }
  dirty_ = false;
  if (!is_large()) {
    if (!whole_.empty()) store.Put(store_key_, whole_.stored()).OrThrow();
    if (whole_.empty() && in_store_) store.Delete(store_key_).OrThrow();
    in_store_ = !whole_.empty();
    return;
  }
  if (std::exchange(large_->directory_dirty, false)) {
    std::string directory(1, static_cast<char>(ValueTag::kDirectory));
    for (const Part& part : large_->parts) AppendSized(part.least_key, directory);
    store.Put(store_key_, directory).OrThrow();
    in_store_ = true;
  }
  for (Part& part : large_->parts) {
    if (std::exchange(part.dirty, false))
      store.Put(PartKey(store_key_, part.least_key), part.chunk->stored()).OrThrow();
  }
}

void Group::Trim(uint64_t time) {
  if (!is_large()) return;
  for (Part& part : large_->parts) {
    if (!part.chunk || part.dirty || part.used >= time) continue;
    ledger_.memory_bytes -= Memory(*part.chunk);
    part.chunk.reset();
  }
}

void Group::VisitParts(absl::FunctionRef<void(uint64_t used, size_t bytes)> visit) const {
  if (!is_large()) return;
  for (const Part& part : large_->parts) {
    if (part.chunk && !part.dirty) visit(part.used, part.chunk->memory_bytes());
  }
}

}  // namespace viewkeeper
