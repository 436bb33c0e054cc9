#pragma once

#include <map>
#include <optional>
#include <string>

#include "tests/harness/event.h"
#include "tests/scenario/script.h"
#include "views/maintain/source_snapshot.h"

namespace viewkeeper::scenario {

// Turns steps into events, and fills in the positions that they leave out.
class Producer {
 public:
  // Absent if the step is no event.
  std::optional<Event> Produce(const Step& step);
  SourceSnapshot TakeSnapshot(const Step& step);
  void Restart(const std::string& run);
  // In µs from 1970.
  int64_t Now() { return TimeOf(++moment_); }

 private:
  static int64_t TimeOf(int64_t moment) { return 1'800'000'000'000'000 + moment * 1'000'000; }
  Event NewEvent(const Step& step, char op);

  int64_t moment_ = 0;
  std::string run_ = "first";
  std::optional<int64_t> snapshot_moment_;  // Of a start-up snapshot that has not ended.
  Event streamed_;
  std::map<std::string, Event> labelled_;
};

}  // namespace viewkeeper::scenario
