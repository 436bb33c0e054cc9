#include "views/table/group_format.h"

namespace viewkeeper {
namespace {

bool VisitChunk(std::string_view stored, EntryVisitor visit) {
  Entry entry;
  for (EntryReader reader(stored.substr(1)); reader.Next(entry);) {
    if (!visit(entry)) return false;
  }
  return true;
}

}  // namespace

std::string SpaceKey(SpaceId space, std::string_view key) {
  std::string bytes = {static_cast<char>(space >> 8), static_cast<char>(space)};
  return bytes.append(key);
}

KeyRange SpaceRange(SpaceId space) { return {SpaceKey(space), PrefixEnd(SpaceKey(space))}; }

std::string PartKey(std::string_view group_store_key, std::string_view least_key) {
  return std::string(group_store_key).append(1, '\0').append(least_key);
}

ValueTag TagOf(std::string_view stored) {
  const uint8_t tag = ByteReader(stored).Byte();
  if (tag > static_cast<uint8_t>(ValueTag::kPart))
    Throw(sqlstate::kCorruption, "a stored group has the unknown tag {}", tag);
  return static_cast<ValueTag>(tag);
}

std::vector<std::string> ReadDirectory(std::string_view stored) {
  std::vector<std::string> least_keys;
  for (ByteReader reader(stored.substr(1)); !reader.done();) least_keys.emplace_back(reader.Sized());
  if (least_keys.empty()) Throw(sqlstate::kCorruption, "a large stored group lists no parts");
  return least_keys;
}

std::string ReadPart(StoreReader& store, std::string_view group_store_key, std::string_view least_key) {
  std::string stored;
  if (!store.Get(PartKey(group_store_key, least_key), stored).OrThrow() || TagOf(stored) != ValueTag::kPart) {
    Throw(sqlstate::kCorruption, "a part of a large stored group is missing");
  }
  return stored;
}

bool VisitStoredGroup(StoreReader& store, std::string_view group_store_key, std::string_view stored,
                      EntryVisitor visit) {
  if (TagOf(stored) != ValueTag::kDirectory) return VisitChunk(stored, visit);
  for (const std::string& least_key : ReadDirectory(stored)) {
    if (!VisitChunk(ReadPart(store, group_store_key, least_key), visit)) return false;
  }
  return true;
}

}  // namespace viewkeeper
