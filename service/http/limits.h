#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

// What a client can make the server do. docs/security.md gives the same numbers.
namespace viewkeeper {

inline constexpr int kHttpConnectionsMax = 512;
inline constexpr size_t kHeadBytesMax = 64 << 10;  // The URL and the headers.
inline constexpr size_t kHeadersMax = 100;
inline constexpr std::chrono::seconds kRequestArrivalTime{60};

inline constexpr int kFilterDepthMax = 32;  // Of groups, and of a JSON path.
inline constexpr size_t kPatternsMax = 32;  // Regular expressions, which each thread keeps compiled.
inline constexpr size_t kSelectGrowthBytesMax = size_t{4} << 20;  // What `select` may add to a row by repeating it.

inline constexpr uint64_t kPageRowsDefault = 100;
inline constexpr uint64_t kPageRowsMax = 10000;
inline constexpr size_t kPageBytesMax = size_t{4} << 20;
inline constexpr std::chrono::seconds kPageTime{10};
inline constexpr std::chrono::seconds kStreamTime{300};  // Its snapshot keeps the store from freeing space.

inline constexpr size_t kLongReadsMax = 64;  // Those that keep a snapshot while they wait for a worker or the client.
inline constexpr size_t kUrlBytesForEachLongRead = 4 << 10;    // Its filters take memory, so a long URL counts more.
inline constexpr size_t kAllPagesBytesMax = size_t{32} << 20;  // Of the large pages that are being made or sent.

inline constexpr size_t kBackupsMax = 2;
inline constexpr std::chrono::hours kBackupTime{6};

}  // namespace viewkeeper
