#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/bytes.h"
#include "views/maintain/change.h"

namespace viewkeeper {

// When an event happened in the source, and when it was sent.
struct Stamp {
  enum class Kind : uint8_t { kChange, kDelete, kSnapshot };

  Kind kind = Kind::kChange;
  uint32_t origin = 0;    // In the SourceLedger.
  uint32_t snapshot = 0;  // Likewise, from 1, for a row of a snapshot that may hold whole tables.
  int64_t offset = kNoOffset;
  int64_t sent_us = 0;
  SourcePosition position;  // Of a snapshot row, only the time.

  bool is_snapshot() const { return kind == Kind::kSnapshot; }
};

// What a row, or one of its values, has seen. It remembers its newest change even while it shows a later snapshot row,
// because a repeat of that change may be sent after the snapshot.
struct Version {
  std::optional<Stamp> change;
  std::optional<Stamp> snapshot;

  const std::optional<Stamp>& shown() const { return snapshot ? snapshot : change; }
};

// A value that a change left as it was. An earlier change that arrives late may still correct it.
struct Inherited {
  uint32_t column = 0;
  Version from;
};

// What is stored with each row, and stays when the row is deleted.
//
//   history = flags | version | [table part] | [count | (column | flags | version)...] | [count | stamp...]
//   version = [change stamp] [snapshot stamp]
//   stamp   = origin * 4 + kind | offset + 1 | time | sent - time |
//             of a change: transaction | commit order | change order - commit order; of a snapshot row: snapshot
//
// Each number is a varint. Differences are signed, and times count from 2026 to save a byte.
struct History {
  Version version;
  uint32_t table_part = 0;
  std::vector<Inherited> inherited;
  std::vector<Stamp> handovers;  // Where the large values of earlier rows under this key are held.

  // Empty bytes are the history of a row never seen. Throws a corruption Failure.
  void Read(std::string_view bytes);
  void Write(std::string& out) const;
};

void AppendStamp(const Stamp& stamp, std::string& out);
Stamp ReadStamp(ByteReader& reader);
void AppendInherited(const std::vector<Inherited>& inherited, std::string& out);
std::vector<Inherited> ReadInherited(ByteReader& reader);

}  // namespace viewkeeper
