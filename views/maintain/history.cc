#include "views/maintain/history.h"

namespace viewkeeper {
namespace {

constexpr uint64_t kEpochUs = 1'767'225'600'000'000;

constexpr uint8_t kHasChange = 1;
constexpr uint8_t kHasSnapshot = 2;
constexpr uint8_t kHasTablePart = 4;
constexpr uint8_t kHasInherited = 8;
constexpr uint8_t kHasHandovers = 16;

// Both wrap around, so that any numbers in a record come back as they were.
uint64_t Difference(uint64_t value, uint64_t base) { return ZigZag(static_cast<int64_t>(value - base)); }
uint64_t AddDifference(uint64_t base, ByteReader& reader) { return base + static_cast<uint64_t>(reader.Signed()); }

void AppendVersion(const Version& version, int flags, std::string& out) {
  out.push_back(static_cast<char>(flags | (version.change ? kHasChange : 0) | (version.snapshot ? kHasSnapshot : 0)));
  if (version.change) AppendStamp(*version.change, out);
  if (version.snapshot) AppendStamp(*version.snapshot, out);
}

uint8_t ReadVersion(ByteReader& reader, Version& version) {
  const uint8_t flags = reader.Byte();
  if ((flags & kHasChange) != 0) version.change = ReadStamp(reader);
  if ((flags & kHasSnapshot) != 0) version.snapshot = ReadStamp(reader);
  return flags;
}

}  // namespace

void AppendStamp(const Stamp& stamp, std::string& out) {
  const SourcePosition& position = stamp.position;
  const auto time = static_cast<uint64_t>(position.time_us);
  char bytes[7 * kVarintBytesMax];
  char* end = WriteVarint(uint64_t{stamp.origin} << 2 | static_cast<uint8_t>(stamp.kind), bytes);
  end = WriteVarint(static_cast<uint64_t>(stamp.offset) + 1, end);
  end = WriteVarint(Difference(time, kEpochUs), end);
  end = WriteVarint(Difference(static_cast<uint64_t>(stamp.sent_us), time), end);
  if (stamp.is_snapshot()) {
    end = WriteVarint(stamp.snapshot, end);
  } else {
    end = WriteVarint(position.transaction, end);
    end = WriteVarint(position.commit_order, end);
    end = WriteVarint(Difference(position.change_order, position.commit_order), end);
  }
  out.append(bytes, static_cast<size_t>(end - bytes));
}

Stamp ReadStamp(ByteReader& reader) {
  const uint64_t head = reader.Varint();
  Stamp stamp{.kind = static_cast<Stamp::Kind>(head & 3), .origin = static_cast<uint32_t>(head >> 2)};
  stamp.offset = static_cast<int64_t>(reader.Varint() - 1);
  const uint64_t time = AddDifference(kEpochUs, reader);
  stamp.position.time_us = static_cast<int64_t>(time);
  stamp.sent_us = static_cast<int64_t>(AddDifference(time, reader));
  if (stamp.is_snapshot()) {
    stamp.snapshot = static_cast<uint32_t>(reader.Varint());
  } else {
    stamp.position.transaction = reader.Varint();
    stamp.position.commit_order = reader.Varint();
    stamp.position.change_order = AddDifference(stamp.position.commit_order, reader);
  }
  return stamp;
}

void AppendInherited(const std::vector<Inherited>& inherited, std::string& out) {
  AppendVarint(inherited.size(), out);
  for (const Inherited& value : inherited) {
    AppendVarint(value.column, out);
    AppendVersion(value.from, 0, out);
  }
}

std::vector<Inherited> ReadInherited(ByteReader& reader) {
  std::vector<Inherited> inherited;
  for (uint64_t left = reader.Varint(); left > 0; --left) {
    Inherited& value = inherited.emplace_back(Inherited{static_cast<uint32_t>(reader.Varint())});
    ReadVersion(reader, value.from);
  }
  return inherited;
}

void History::Read(std::string_view bytes) {
  version.change.reset();
  version.snapshot.reset();
  inherited.clear();
  handovers.clear();
  ByteReader reader(bytes);
  const uint8_t flags = bytes.empty() ? 0 : ReadVersion(reader, version);
  table_part = (flags & kHasTablePart) != 0 ? static_cast<uint32_t>(reader.Varint()) : 0;
  if ((flags & kHasInherited) != 0) inherited = ReadInherited(reader);
  for (uint64_t left = (flags & kHasHandovers) != 0 ? reader.Varint() : 0; left > 0; --left)
    handovers.push_back(ReadStamp(reader));
}

void History::Write(std::string& out) const {
  out.clear();
  AppendVersion(version,
                (table_part != 0 ? kHasTablePart : 0) | (inherited.empty() ? 0 : kHasInherited) |
                    (handovers.empty() ? 0 : kHasHandovers),
                out);
  if (table_part != 0) AppendVarint(table_part, out);
  if (!inherited.empty()) AppendInherited(inherited, out);
  if (!handovers.empty()) AppendVarint(handovers.size(), out);
  for (const Stamp& stamp : handovers) AppendStamp(stamp, out);
}

}  // namespace viewkeeper
