#pragma once

#include <thread>

#include "service/metrics/monitor.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// Starts a thread that gives the monitor a sample each second, and logs a diagnosis that has changed. It is not the
// writer's work, because a writer that is stuck or has stopped is what the samples must show.
std::jthread StartSampler(const Engine& engine, Monitor& monitor);

}  // namespace viewkeeper
