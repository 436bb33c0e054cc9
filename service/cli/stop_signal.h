#pragma once

#include <atomic>

namespace viewkeeper {

// From now on, SIGTERM and SIGINT set the returned flag and do not end the process.
const std::atomic<bool>& CatchStopSignals();

}  // namespace viewkeeper
