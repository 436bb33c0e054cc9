#pragma once

#include <cstddef>
#include <string_view>

// A backup is the entries of one commit, whichever store holds them. It names no file.
//
//   backup  = one LZ4 frame, with a checksum of each block and of the whole content
//   content = mark | varint store format | kind of store (1 byte) | entry... | 0x00 | varint count of entries
//   entry   = sized key | sized value                                                   The keys ascend.
namespace viewkeeper {

inline constexpr std::string_view kBackupMark = "viewkeeper backup\n";
inline constexpr size_t kBackupEntryBytesMax = 1'000'000'000;  // SQLite's own limit.

// What a backup's folder holds.
inline constexpr std::string_view kBackupFileName = "viewkeeper.backup";

}  // namespace viewkeeper
