#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "service/shard/member.h"
#include "service/shard/read_router.h"

namespace viewkeeper {

struct ForwardCounts {
  std::atomic<uint64_t> answered = 0;  // By a peer.
  std::atomic<uint64_t> unserved = 0;  // Nobody served the partition.
};

// For /v1/views. It gives no count that could be taken for a whole view's.
std::string MemberJson(const Placement& placement, const ReadRouter& router);

// The instance's own, and each open store's with the label `shard`.
std::string MemberMetrics(const Placement& placement, const ForwardCounts& forwards);

}  // namespace viewkeeper
