#pragma once

#include <cstddef>

namespace viewkeeper::sql {

// SQL past any of these is refused with SQLSTATE 54000.

// Checked before parsing, since libpg_query recurses without a guard.
inline constexpr size_t kStatementTokensMax = 200'000;
inline constexpr size_t kChainTokensMax = 10'000;  // On one path into a statement; a list counts as its longest item.

// For a client's statement, which is parsed while the service runs.
inline constexpr size_t kClientTokensMax = 50'000;
inline constexpr size_t kClientParametersMax = 10'000;
inline constexpr int kClientBindingSecondsMax = 10;  // Binding computes the calls of constants, however dear.

// Checked while binding, with views, functions and WITH queries written out at each use.
inline constexpr size_t kNestingMax = 400;
inline constexpr size_t kNodesMax = 500'000;
inline constexpr size_t kSlotsMax = 20'000;

inline constexpr size_t kColumnsMax = 1600;  // As in PostgreSQL.
inline constexpr size_t kGroupingSetsMax = 256;

}  // namespace viewkeeper::sql
