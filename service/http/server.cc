#include "service/http/server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <atomic>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>
#include <thread>
#include <vector>

namespace viewkeeper {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;

constexpr uint32_t kHeaderBytesMax = 16 << 10;  // With the URL.
constexpr uint64_t kBodyBytesMax = 16 << 10;
constexpr int kConnectionsMax = 512;               // Leaves the store half of the usual 1,024 descriptors.
constexpr std::chrono::seconds kTransferTime{60};  // For the next request to arrive, and for a response to be taken.
constexpr std::chrono::seconds kLingerTime{1};
constexpr std::chrono::milliseconds kAcceptRetryTime{100};
constexpr int kThreads = 4;  // Handlers wait for the disk, and a slow one must not hold up the probes.
constexpr std::string_view kProtocolViolation = "08P01";

struct HostAndPort {
  std::string host;
  std::string port;
};

HostAndPort SplitAddress(std::string_view address) {
  const size_t colon = address.ends_with(']') ? std::string_view::npos : address.rfind(':');
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {std::string(host), std::string(colon == std::string_view::npos ? "" : address.substr(colon + 1))};
}

// What connections share.
struct Site {
  HttpServer::Handler handler;
  bool is_loopback = false;
  std::string host;  // As given to --listen.
  std::atomic<int> connections = 0;

  bool Serves(std::string_view host_header) const {
    if (!is_loopback) return true;
    const std::string name = absl::AsciiStrToLower(SplitAddress(host_header).host);
    beast::error_code not_an_address;
    const asio::ip::address address = asio::ip::make_address(name, not_an_address);
    return name.empty() || name == "localhost" || name == host || (!not_an_address && address.is_loopback());
  }
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Site& site)
      : stream_(std::move(socket)), site_(site), is_surplus_(++site.connections > kConnectionsMax) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { --site_.connections; }

  void Start() {
    asio::dispatch(stream_.get_executor(), [self = shared_from_this()] {
      if (!self->is_surplus_) return self->Read();
      self->Refuse(503, MakeError(sqlstate::kLimitExceeded, "{} connections are open already", kConnectionsMax)
                            .WithHint("reuse connections, and close idle ones"));
    });
  }

 private:
  void Read() {
    parser_.emplace();
    parser_->header_limit(kHeaderBytesMax);
    parser_->body_limit(kBodyBytesMax);
    stream_.expires_after(kTransferTime);
    http::async_read(stream_, buffer_, *parser_,
                     [self = shared_from_this()](beast::error_code code, size_t) { self->OnRead(code); });
  }

  void OnRead(beast::error_code code) {
    if (code == http::error::header_limit || code == http::error::buffer_overflow) {
      return Refuse(431, MakeError(sqlstate::kLimitExceeded, "the URL and headers exceed {} bytes", kHeaderBytesMax));
    }
    if (code == http::error::body_limit) {
      return Refuse(413, MakeError(sqlstate::kLimitExceeded, "the body exceeds {} bytes", kBodyBytesMax)
                             .WithHint("no request needs a body"));
    }
    if (code == http::error::end_of_stream || code == http::error::partial_message) return;
    if (code.category() == make_error_code(http::error::bad_method).category()) {
      return Refuse(400, MakeError(kProtocolViolation, "the request is not HTTP/1.1: {}", code.message())
                             .WithHint("use http://, and percent-encode spaces in the URL"));
    }
    if (code) return;
    const http::request<http::string_body>& request = parser_->get();
    Write(Respond(request), request.version(), request.keep_alive(), request.method() != http::verb::head);
  }

  HttpResponse Respond(const http::request<http::string_body>& request) const {
    if (!site_.Serves(request[http::field::host])) {
      return ErrorResponse(403, MakeError(kProtocolViolation, "the Host header does not name this loopback address")
                                    .WithHint("use 127.0.0.1 or localhost; to serve other names, change --listen"));
    }
    if (request.method() == http::verb::get || request.method() == http::verb::head) {
      return site_.handler({.target = std::string(request.target())});
    }
    HttpResponse refusal = ErrorResponse(
        405,
        MakeError(sqlstate::kNotSupported, "views are read-only").WithHint("use GET; write to the source database"));
    refusal.headers.emplace_back("Allow", "GET, HEAD");
    return refusal;
  }

  void Refuse(int status, const Error& error) { Write(ErrorResponse(status, error), 11, false, true); }

  void Write(HttpResponse answer, unsigned version, bool keep_alive, bool with_body) {
    response_.result(static_cast<unsigned>(answer.status));
    response_.version(version);
    response_.keep_alive(keep_alive);
    response_.set(http::field::content_type, answer.content_type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : answer.headers) response_.set(name, value);
    response_.content_length(answer.body.size());
    if (with_body) response_.body() = std::move(answer.body);
    stream_.expires_after(kTransferTime);
    http::async_write(stream_, response_, [self = shared_from_this(), keep_alive](beast::error_code code, size_t) {
      std::ignore = std::exchange(self->response_, {});  // Frees the body, which assigning would not.
      if (code) return;
      if (keep_alive) return self->Read();
      std::ignore = self->stream_.socket().shutdown(tcp::socket::shutdown_send, code);
      self->stream_.expires_after(kLingerTime);
      self->Discard();
    });
  }

  // Closing with unread input would reset the connection, and the client might lose the response.
  void Discard() {
    buffer_.clear();
    stream_.async_read_some(buffer_.prepare(kHeaderBytesMax),
                            [self = shared_from_this()](beast::error_code code, size_t) {
                              if (!code) self->Discard();
                            });
  }

  beast::tcp_stream stream_;
  Site& site_;
  const bool is_surplus_;
  beast::flat_buffer buffer_{kHeaderBytesMax + kBodyBytesMax};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

class HttpServer::Impl {
 public:
  // Throws Boost's system_error.
  explicit Impl(const HostAndPort& address) {
    const tcp::endpoint wanted =
        *tcp::resolver(context_).resolve(address.host, address.port, tcp::resolver::numeric_service).begin();
    acceptor_ = tcp::acceptor(context_, wanted);
    site_.is_loopback = wanted.address().is_loopback();
    site_.host = absl::AsciiStrToLower(address.host);
    const std::string host = wanted.address().to_string();
    url_ = fmt::format("http://{}:{}", wanted.address().is_v6() ? "[" + host + "]" : host,
                       acceptor_.local_endpoint().port());
  }

  ~Impl() {
    context_.stop();
    for (std::thread& thread : threads_) thread.join();
  }

  void Start(Handler handler) {
    site_.handler = std::move(handler);
    Accept();
    for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this] { context_.run(); });
  }

  const std::string& url() const { return url_; }

 private:
  void Accept() {
    acceptor_.async_accept(asio::make_strand(context_), [this](beast::error_code code, tcp::socket socket) {
      if (code) {
        // Out of descriptors, most likely, so an attempt at once would fail too.
        retry_timer_.expires_after(kAcceptRetryTime);
        return retry_timer_.async_wait([this](beast::error_code) { Accept(); });
      }
      std::ignore = socket.set_option(tcp::no_delay(true), code);
      std::make_shared<Connection>(std::move(socket), site_)->Start();
      Accept();
    });
  }

  Site site_;  // Outlives the context, which owns the connections.
  asio::io_context context_{kThreads};
  tcp::acceptor acceptor_{context_};
  asio::steady_timer retry_timer_{context_};
  std::string url_;
  std::vector<std::thread> threads_;
};

HttpServer::HttpServer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
HttpServer::~HttpServer() = default;

Result<std::unique_ptr<HttpServer>> HttpServer::Listen(const std::string& address) {
  const HostAndPort parts = SplitAddress(address);
  if (uint32_t port = 0; parts.host.empty() || !absl::SimpleAtoi(parts.port, &port) || port > UINT16_MAX) {
    return MakeError(sqlstate::kBadParameter, "\"{}\" is not HOST:PORT", address)
        .WithHint("write 127.0.0.1:8080, or 0.0.0.0:8080 to let every host that can reach this one read the views");
  }
  try {
    return std::unique_ptr<HttpServer>(new HttpServer(std::make_unique<Impl>(parts)));
  } catch (const boost::system::system_error& error) {
    return MakeError(sqlstate::kIo, "cannot listen on {}: {}", address, error.code().message())
        .WithHint("choose another address with --listen; port 0 picks a free one");
  }
}

void HttpServer::Start(Handler handler) { impl_->Start(std::move(handler)); }

const std::string& HttpServer::url() const { return impl_->url(); }

}  // namespace viewkeeper
