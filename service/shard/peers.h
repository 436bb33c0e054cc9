#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/access/access.h"
#include "service/fetch/http_get.h"
#include "service/http/allowance.h"
#include "service/http/limits.h"
#include "service/http/message.h"

namespace viewkeeper {

// "/partitions/3". Below it, an instance answers from its own store of that partition, and never asks another.
std::string PartitionPath(int32_t partition);

// Below that: succeeds if the instance knows the partition to be its own, and is ready with it.
inline constexpr std::string_view kOwnedPath = "/owned";

// Requests to the group's other instances, by their addresses. Any thread may use it.
class Peers {
 public:
  static constexpr size_t kBodyBytesMax = size_t{16} << 20;

  // The token goes only to addresses that start with `scheme`, so never in the clear from an instance that has TLS.
  Peers(std::string scheme, std::optional<Secret> token, std::string ca_file)
      : scheme_(std::move(scheme)), token_(std::move(token)), ca_file_(std::move(ca_file)) {}

  // Gives the peer's answer to the request, with `target` in place of its own. An error means that none came; the peer
  // is then not asked again until Recheck() has reached it, so that reads do not pile up behind it.
  Result<HttpResponse> Forward(const std::string& peer, const std::string& target, const HttpRequest& request);

  // Whether it answers with status 200. The body is not waited for.
  bool Grants(const std::string& peer, const std::string& target);

  void Recheck(const std::vector<std::string>& members);

 private:
  Status CheckUsable(const std::string& peer) const;
  HttpGet RequestTo(const std::string& peer, const std::string& target) const;
  void NoteSilence(const std::string& peer, const Error& cause);

  const std::string scheme_;
  const std::optional<Secret> token_;
  const std::string ca_file_;
  const Allowance body_bytes_{kAllPagesBytesMax};  // Of the answers that are being fetched or sent on.
  mutable std::mutex mutex_;
  std::map<std::string, Error> silent_;
};

}  // namespace viewkeeper
