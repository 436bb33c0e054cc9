#pragma once

#include <atomic>

#include "service/cli/settings.h"

namespace viewkeeper {

// Keeps and serves this instance's share of the views until `stop` is set. Throws a Failure.
void ServeShards(const Settings& settings, const std::atomic<bool>& stop);

}  // namespace viewkeeper
