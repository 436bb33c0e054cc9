#include "views/maintain/feed_format.h"

#include <algorithm>

#include "views/base/big_endian.h"
#include "views/maintain/meta.h"

namespace viewkeeper {

void Fields(auto& archive, LogState& log) { archive(log.first, log.next, log.bytes, log.oldest_us); }
void Fields(auto& archive, VersionCause& cause) { archive(cause.kind, cause.time_us, cause.transaction); }
void Fields(auto& archive, FeedState::Run& run) { archive(run.id, run.start); }
void Fields(auto& archive, FeedState::View& it) {
  archive(it.log, it.stream, it.runs, it.changes, it.has_history, it.history_us, it.versions);
}
void Fields(auto& archive, FeedState& it) {
  archive(it.is_on, it.views, it.last_cause, it.last_cause_number, it.purged_us, it.bookmarks);
}

namespace {

constexpr uint64_t kStreamStride = 0x9E3779B97F4A7C15;

std::string NumberedKey(SpaceId space, uint32_t view, std::string_view middle, uint64_t number) {
  std::string key = SpaceKey(space);
  AppendVarint(view, key);
  AppendBigEndian<kKeyNumberBytes>(number, key.append(middle));
  return key;
}

}  // namespace

FeedState::View FeedState::NewView(uint32_t log, uint64_t seed) {
  return {.log = log, .stream = seed + (log + uint64_t{1}) * kStreamStride};
}

std::optional<FeedState> FeedState::Read(StoreReader& store) { return ReadMeta<FeedState>(store, Meta::kFeed); }

void FeedState::Write(Store& store) const { WriteMeta(store, Meta::kFeed, *this); }

void RowChange::Append(std::string& out) const {
  const auto head = static_cast<size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  const std::string_view rest = after.substr(head);
  const auto tail = static_cast<size_t>(
      std::mismatch(rest.rbegin(), rest.rend(), before.rbegin(), before.rend()).first - rest.rbegin());
  out.push_back(failed ? 1 : 0);
  AppendSized(before, out);
  AppendVarint(head, out);
  AppendVarint(tail, out);
  out.append(rest.substr(0, rest.size() - tail));
}

RowChange RowChange::Read(std::string_view bytes, std::string& scratch) {
  ByteReader reader(bytes);
  const bool failed = reader.Byte() != 0;
  const std::string_view before = reader.Sized();
  const uint64_t head = reader.Varint();
  const uint64_t tail = reader.Varint();
  if (std::max(head, tail) > before.size()) Throw(sqlstate::kCorruption, "a stored change is damaged");
  scratch.assign(before.substr(0, head)).append(reader.rest()).append(before.substr(before.size() - tail));
  return {before, scratch, failed};
}

void StoredVersion::Append(std::string& out) const {
  AppendSized(Pack(cause), out);
  change.Append(out);
}

StoredVersion StoredVersion::Read(std::string_view bytes, std::string& scratch) {
  ByteReader reader(bytes);
  const auto cause = Unpack<VersionCause>(reader.Sized());
  return {cause, RowChange::Read(reader.rest(), scratch)};
}

LogBlock LogBlock::Read(std::string_view key, std::string_view value) {
  ByteReader reader(value);
  LogBlock block{.end = LastKeyNumber(key), .time_us = reader.Signed()};
  block.start = block.end - reader.Varint();
  block.items = reader.rest();
  return block;
}

uint64_t LastKeyNumber(std::string_view key) {
  if (key.size() < kKeyNumberBytes) Throw(sqlstate::kCorruption, "a key of the feed is too short");
  return static_cast<uint64_t>(ReadBigEndian(key.substr(key.size() - kKeyNumberBytes)));
}

std::string LogBlockKey(SpaceId space, uint32_t view, uint64_t end) { return NumberedKey(space, view, {}, end); }

KeyRange LogRange(SpaceId space, uint32_t view, uint64_t position) {
  return {LogBlockKey(space, view, position + 1), LogBlockKey(space, view, UINT64_MAX)};
}

std::string VersionKey(uint32_t view, std::string_view view_key, uint64_t number) {
  return NumberedKey(kVersionSpace, view, view_key, number);
}

}  // namespace viewkeeper
