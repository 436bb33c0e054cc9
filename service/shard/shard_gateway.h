#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "service/http/gateway.h"
#include "service/shard/local_answer.h"
#include "service/shard/member.h"
#include "service/shard/member_status.h"
#include "service/shard/read_router.h"

namespace viewkeeper {

// A sharded instance's HTTP API. A read is answered whole, by this instance's shards or its peers', or else refused.
// Only below PartitionPath() does it give a part.
class ShardGateway final : public Gateway {
 public:
  // The references outlive it.
  ShardGateway(const Member& member, Peers& peers, ReadRouter router, LocalAnswers local)
      : member_(member), peers_(peers), router_(std::move(router)), local_(std::move(local)) {}

  bool IsOpen(std::string_view target) const override;
  HttpResponse Answer(const HttpRequest& request) const override;

 private:
  HttpResponse AnswerForInstance(const Placement& placement, const HttpRequest& request) const;
  HttpResponse AnswerForPartition(const Placement& placement, int32_t partition, HttpRequest request) const;
  HttpResponse AnswerForView(const Placement& placement, const HttpRequest& request) const;
  HttpResponse AnswerList(const HttpRequest& request) const;

  // From this instance's shard if it is served, and else later from a peer's.
  HttpResponse Ask(const Placement& placement, int32_t partition, const HttpRequest& request) const;
  HttpResponse AskAny(const Placement& placement, const HttpRequest& request) const;
  // These two wait for peers.
  HttpResponse AskPeers(int32_t partition, const HttpRequest& request) const;
  HttpResponse AskEachForRow(const HttpRequest& request) const;

  const Member& member_;
  Peers& peers_;
  const ReadRouter router_;
  const LocalAnswers local_;
  mutable ForwardCounts forwards_;
};

}  // namespace viewkeeper
