#pragma once

#include <cstdint>

#include "views/maintain/change.h"

namespace viewkeeper {

// A transaction takes its time just before its place in the log, so neighbours' times may be the other way round.
inline constexpr int64_t kCommitSkewUsMax = 1'000'000;
// No connector restarts faster than this, so records that were sent closer together are of one run.
inline constexpr int64_t kRestartNsMin = 100'000'000;

bool IsOneTransaction(const SourcePosition& left, const SourcePosition& right);

// For changes of any two rows.
bool CommitsAfter(const ChangeHeader& change, const ChangeHeader& other, bool share_connector);

}  // namespace viewkeeper
