#include "service/cli/stop_signal.h"

#include <csignal>
#include <initializer_list>

namespace viewkeeper {
namespace {

std::atomic<bool> stop_requested = false;

}  // namespace

const std::atomic<bool>& CatchStopSignals() {
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, [](int) { stop_requested = true; });
  return stop_requested;
}

}  // namespace viewkeeper
