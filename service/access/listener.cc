#include "service/access/listener.h"

#include <openssl/ssl.h>
#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <charconv>

#include "service/access/connection.h"
#include "service/access/socket_file.h"

namespace viewkeeper {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using network::Family;
using network::Loop;
using network::Socket;

constexpr unsigned kThreadsMax = 4;
constexpr int kSurplusMax = 16;
constexpr std::string_view kPlainControl = "reno";
constexpr std::chrono::milliseconds kAcceptRetryTime{100};

// With the usual 1,024, clients could take the descriptors that the store needs.
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Requires: it is one.
tcp::endpoint AsTcp(const Family::endpoint& endpoint) {
  tcp::endpoint result;
  std::memcpy(result.data(), endpoint.data(), endpoint.size());
  return result;
}

class AsioListener : public Listener {
 public:
  // Throws Boost's system_error.
  AsioListener(ListenerOptions options, const Family::endpoint& endpoint, std::unique_ptr<SocketFile> file = nullptr)
      : common_{.options = std::move(options),
                .loops = std::deque<Loop>(std::clamp(std::thread::hardware_concurrency(), 1U, kThreadsMax))},
        file_(std::move(file)),
        acceptor_(common_.loops.front().context, endpoint),
        retry_timer_(common_.loops.front().context) {
    if (SSL_CTX* tls = common_.options.tls.get()) {
      SSL_CTX_up_ref(tls);
      common_.tls.emplace(tls);
    }
    if (file_) {
      file_->OpenToAll();
      address_ = common_.options.address;
      return;
    }
    const tcp::endpoint bound = AsTcp(acceptor_.local_endpoint());
    const std::string host = bound.address().to_string();
    is_loopback_ = bound.address().is_loopback();
    // Loopback is never congested, so the simplest control serves. BBR would pace and measure each reply.
    if (is_loopback_)
      setsockopt(acceptor_.native_handle(), IPPROTO_TCP, TCP_CONGESTION, kPlainControl.data(), kPlainControl.size());
    address_ = fmt::format("{}:{}", bound.address().is_v6() ? "[" + host + "]" : host, bound.port());
  }

  ~AsioListener() override { AsioListener::Stop(); }

  void Start(ProtocolMaker make) override {
    common_.make = std::move(make);
    Accept();
    for (Loop& loop : common_.loops) {
      loop.TickEachSecond();
      loop.thread = std::thread([&loop] { loop.context.run(); });
    }
  }

  void Stop() override {
    for (Loop& loop : common_.loops) {
      loop.context.stop();
      if (loop.thread.joinable()) loop.thread.join();
    }
    for (Loop& loop : common_.loops) loop.CloseAll();
  }

  const std::string& address() const override { return address_; }
  bool is_loopback() const override { return is_loopback_; }

 private:
  void Accept() {
    acceptor_.async_wait(asio::socket_base::wait_read, [this](error_code code) {
      Loop& loop = common_.loops[accepted_++ % common_.loops.size()];
      std::ignore = acceptor_.non_blocking(true, code);
      Family::endpoint peer;
      Socket socket = acceptor_.accept(loop.context, peer, code);
      if (code) {
        // Out of descriptors, most likely, so an attempt at once would fail too.
        retry_timer_.expires_after(kAcceptRetryTime);
        return retry_timer_.async_wait([this](error_code) { Accept(); });
      }
      if (common_.connections < common_.options.connections_max + kSurplusMax) Admit(std::move(socket), peer, loop);
      Accept();
    });
  }

  void Admit(Socket socket, const Family::endpoint& peer, Loop& loop) {
    error_code code;
    std::ignore = socket.set_option(tcp::no_delay(true), code);
    std::ignore = socket.set_option(tcp::socket::keep_alive(true), code);
    if (socket.non_blocking(true, code)) return;
    network::Guest guest{.family = peer.protocol(),
                         .is_loopback = !file_ && AsTcp(peer).address().is_loopback(),
                         .is_surplus = ++common_.connections > common_.options.connections_max};
    network::Seat(std::move(socket), std::move(guest), loop, common_);
  }

  network::Common common_;
  std::unique_ptr<SocketFile> file_;  // Null for TCP.
  asio::basic_socket_acceptor<Family> acceptor_;
  asio::steady_timer retry_timer_;
  bool is_loopback_ = true;
  std::string address_;
  size_t accepted_ = 0;
};

std::unique_ptr<Listener> ListenOnTcp(ListenerOptions options) {
  const auto [host, port] = SplitAddress(options.address);
  if (host.empty() || !IsPort(port)) {
    Throw(
        MakeError(sqlstate::kBadParameter, "\"{}\" is not HOST:PORT", options.address)
            .WithHint("write 127.0.0.1:PORT for this machine alone, or 0.0.0.0:PORT for every host that can reach it"));
  }
  asio::io_context context;
  const tcp::endpoint endpoint = *tcp::resolver(context).resolve(host, port, tcp::resolver::numeric_service).begin();
  if (!endpoint.address().is_loopback() && !options.has_credentials) {
    Throw(MakeError(sqlstate::kBadParameter, "other machines could read the views at {}, so it needs credentials",
                    options.address)
              .WithHint(std::string(options.credentials_hint)));
  }
  return std::make_unique<AsioListener>(std::move(options), endpoint);
}

std::unique_ptr<Listener> ListenOnFile(ListenerOptions options) {
  auto file = std::make_unique<SocketFile>(options.address);
  const asio::local::stream_protocol::endpoint endpoint(options.address);
  return std::make_unique<AsioListener>(std::move(options), endpoint, std::move(file));
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::Open(const ListenerOptions& options) {
  RaiseDescriptorLimit();
  try {
    return Catch([&] { return options.is_file ? ListenOnFile(options) : ListenOnTcp(options); });
  } catch (const boost::system::system_error& error) {
    return MakeError(sqlstate::kIo, "cannot listen on {}: {}", options.address, error.code().message())
        .WithHint(options.is_file ? "the folder must exist, and be writable"
                                  : "choose another address; port 0 picks a free one");
  }
}

bool IsPort(std::string_view text) {
  uint16_t number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  return fault == std::errc() && end == text.end();
}

HostAndPort SplitAddress(std::string_view address) {
  const size_t colon = address.ends_with(']') ? std::string_view::npos : address.rfind(':');
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host, colon == std::string_view::npos ? "" : address.substr(colon + 1)};
}

bool IsLoopbackAddress(std::string_view host) {
  error_code not_an_address;
  const asio::ip::address address = asio::ip::make_address(host, not_an_address);
  return !not_an_address && address.is_loopback();
}

}  // namespace viewkeeper
