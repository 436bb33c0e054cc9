#pragma once

#include <memory>
#include <optional>
#include <string>

#include "service/http/route.h"
#include "service/shard/shard.h"

namespace viewkeeper {

// Answers requests from the stores of an instance's own shards, as an unsharded server would. They share its limits.
class LocalAnswers {
 public:
  LocalAnswers(std::optional<StoreKind> backup_kind, bool asks_for_token)
      : backup_kind_(backup_kind), asks_for_token_(asks_for_token) {}

  // As Gateway::Answer(). The response keeps the store open, and its stream breaks off once that is closing.
  // `link_prefix` is put before the path of a next page.
  HttpResponse Answer(std::shared_ptr<OpenShard> shard, HttpRequest request, std::string link_prefix) const;

 private:
  const std::optional<StoreKind> backup_kind_;
  const bool asks_for_token_;
  const SiteAllowances allowances_;
};

}  // namespace viewkeeper
