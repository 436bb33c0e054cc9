#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>
#include <vector>

#include "views/plan/plan.h"
#include "views/store/store.h"
#include "views/table/chunk.h"

namespace viewkeeper {

// A group is a set of entries that are read together. A large one is cut into parts, so no value is huge.
//
//   space (2 bytes, big-endian) | group key                      -> kWholeGroup or kDirectory
//   space | group key | 0x00 | the least key that the part holds -> kPart
//
// No group key of a space is a prefix of another, so a group's parts follow it directly.

inline constexpr size_t kSpacePrefixBytes = 2;

using EntryVisitor = absl::FunctionRef<bool(const Entry&)>;  // Returns false to stop.

std::string SpaceKey(SpaceId space, std::string_view key = {});
KeyRange SpaceRange(SpaceId space);
std::string PartKey(std::string_view group_store_key, std::string_view least_key);
// Sorts after a group and its parts, and before the next group.
inline std::string GroupAfter(std::string_view key) { return std::string(key).append(1, '\x01'); }

// These throw a corruption Failure on bytes of the wrong form.
ValueTag TagOf(std::string_view stored);
std::vector<std::string> ReadDirectory(std::string_view stored);
std::string ReadPart(StoreReader& store, std::string_view group_store_key, std::string_view least_key);

// Visits the entries of the group whose head is `stored`, for readers that have no cache. Says whether it got to the
// end.
bool VisitStoredGroup(StoreReader& store, std::string_view group_store_key, std::string_view stored,
                      EntryVisitor visit);

}  // namespace viewkeeper
