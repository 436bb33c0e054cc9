#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "views/base/bytes.h"

namespace viewkeeper {

// An entry for a row of a source table:
//
//   key   = member | primary key, which is left out where it is the group's key
//   value = varint (size of history * 4 + RowState) | history | row
enum class RowState : uint8_t {
  kLive,
  kDeleted,    // Only its history is left.
  kExpired,    // Hidden by retention, and not yet purged.
  kElsewhere,  // In a locator: the key of the row's group stands in place of the row.
};

struct TableEntry {
  RowState state = RowState::kDeleted;
  std::string_view history;  // What deduplication remembers. Opaque here.
  std::string_view row;

  bool has_row() const { return state == RowState::kLive || state == RowState::kExpired; }

  static TableEntry Read(std::string_view value) {
    ByteReader reader(value);
    const uint64_t header = reader.Varint();
    const std::string_view history = reader.Take(header >> 2);
    return {static_cast<RowState>(header & 3), history, reader.rest()};
  }

  void Write(std::string& out) const {
    out.clear();
    AppendVarint(history.size() << 2 | static_cast<uint8_t>(state), out);
    out.append(history).append(row);
  }
};

// An entry for equal rows of a stage, a view or an index of a stage:
//
//   value = varint (copies * 2 + failed) | row
struct BagEntry {
  uint64_t copies = 0;
  bool failed = false;
  std::string_view row;

  static BagEntry Read(std::string_view value) {
    ByteReader reader(value);
    const uint64_t header = reader.Varint();
    return {header >> 1, (header & 1) != 0, reader.rest()};
  }

  void Append(std::string& out) const {
    AppendVarint(copies << 1 | (failed ? 1 : 0), out);
    out.append(row);
  }
};

}  // namespace viewkeeper
