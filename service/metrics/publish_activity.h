#pragma once

#include <atomic>
#include <cstdint>

namespace viewkeeper {

// What one view's publisher has done. Its thread writes, and any may read.
struct PublishActivity {
  std::atomic<uint64_t> records = 0;  // That Kafka has acknowledged.
  std::atomic<uint64_t> restarts = 0;
  std::atomic<uint64_t> faults = 0;
  std::atomic<int64_t> level_us = 0;  // From 1970: the topic holds all that was committed before. 0 if it never has.
};

}  // namespace viewkeeper
