#pragma once

#include <optional>
#include <string>

#include "views/base/archive.h"
#include "views/table/group_format.h"

namespace viewkeeper {

// The records of the meta space. Each is one packed value under its letter.
enum class Meta : char {
  kFormat = 'f',
  kCatalog = 'c',
  kNextCatalog = 'n',  // Of the version that is being built.
  kCollations = 'o',
  kSchemaText = 't',
  kSources = 'l',
  kStatus = 's',
  kFeed = 'e',
  kShard = 'p',
  kSkipped = 'k',  // One for each record, with its number after the letter.
};

inline std::string MetaKey(Meta record) { return SpaceKey(kMetaSpace, std::string(1, static_cast<char>(record))); }

// Both throw storage faults.
template <typename T>
std::optional<T> ReadMeta(StoreReader& store, Meta record) {
  std::string bytes;
  if (!store.Get(MetaKey(record), bytes).OrThrow()) return std::nullopt;
  return Unpack<T>(bytes);
}

template <typename T>
void WriteMeta(Store& store, Meta record, const T& value) {
  store.Put(MetaKey(record), Pack(value)).OrThrow();
}

}  // namespace viewkeeper
