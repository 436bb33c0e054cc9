#include "service/http/server.h"

#include <absl/strings/ascii.h>

#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

constexpr int kWorkerThreads = 3;
constexpr int kPeerThreads = 8;

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::Listen(const std::string& address, const Access& access) {
  Result<std::unique_ptr<Listener>> listener =
      Listener::Open({.address = address,
                      .has_credentials = access.token.has_value(),
                      .credentials_hint = "pass --token-file FILE, or set VIEWKEEPER_TOKEN",
                      .tls = access.tls,
                      .connections_max = kHttpConnectionsMax,
                      .input_bytes_max = kHeadBytesMax});
  RETURN_IF_ERROR(listener);
  if (!(*listener)->is_loopback() && !access.tls) {
    Log(LogLevel::kWarning, "the token and the rows cross the network in the clear; --tls-cert-file encrypts them");
  }
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(*listener), address, access));
}

HttpServer::HttpServer(std::unique_ptr<Listener> listener, std::string_view address, Access access)
    : listener_(std::move(listener)),
      host_(absl::AsciiStrToLower(std::string(SplitAddress(address).host))),
      access_(std::move(access)) {}

HttpServer::~HttpServer() {
  listener_->Stop();
  if (workers_) workers_->Stop();  // Their jobs may move on to the other workers, which go first.
}

void HttpServer::Start(const Site& site) {
  site_.emplace(site).asks_for_token = access_.token.has_value();
  Open(&*site_, nullptr);
}

void HttpServer::Start(const Gateway& gateway) { Open(nullptr, &gateway); }

void HttpServer::Open(const Site* site, const Gateway* gateway) {
  const Venue& venue =
      venue_.emplace(Venue{.site = site,
                           .workers = workers_.emplace(kWorkerThreads),
                           .token = access_.token,
                           .uses_tls = access_.tls != nullptr,
                           .loopback_name = listener_->is_loopback() ? std::optional(host_) : std::nullopt,
                           .gateway = gateway,
                           .peer_workers = &peer_workers_.emplace(gateway != nullptr ? kPeerThreads : 0)});
  listener_->Start(
      [&venue](Wake wake, bool is_surplus) { return MakeConversation(venue, std::move(wake), is_surplus); });
}

std::string HttpServer::url() const {
  return fmt::format("{}://{}", access_.tls ? "https" : "http", listener_->address());
}

}  // namespace viewkeeper
