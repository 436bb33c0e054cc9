#include "service/access/listener.h"

#include <openssl/ssl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <charconv>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>
#include <vector>

#include "service/access/socket_file.h"

namespace viewkeeper {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using std::chrono::seconds;
using Family = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Family, asio::io_context::executor_type>;

constexpr unsigned kThreadsMax = 4;
constexpr int kSurplusMax = 16;
constexpr unsigned kReadsBetweenMoves = 64;
constexpr size_t kReadBytes = 8 << 10;
constexpr size_t kIdleBufferBytesMax = 128 << 10;
constexpr seconds kTick{1};
constexpr seconds kLingerTime{1};
constexpr std::chrono::milliseconds kAcceptRetryTime{100};

class Connection;

// One network thread. It counts the seconds, which spares each request a timer.
class Loop {
 public:
  void Add(std::shared_ptr<Connection> connection) {
    const std::lock_guard lock(mutex_);
    connections_.insert(std::move(connection));
  }

  void Remove(const std::shared_ptr<Connection>& connection) {
    const std::lock_guard lock(mutex_);
    connections_.erase(connection);
  }

  std::vector<std::shared_ptr<Connection>> Connections() {
    const std::lock_guard lock(mutex_);
    return {connections_.begin(), connections_.end()};
  }

  asio::io_context context{1};
  asio::steady_timer ticker{context};
  seconds now{0};
  std::thread thread;

 private:
  std::mutex mutex_;
  std::unordered_set<std::shared_ptr<Connection>> connections_;
};

// What every connection shares.
struct Common {
  ListenerOptions options;
  std::deque<Loop> loops;
  std::optional<asio::ssl::context> tls;
  Listener::ProtocolMaker make;
  std::atomic<int> connections = 0;
};

// Passes a protocol's Wake on to whichever Connection carries it now.
struct Doorbell {
  std::mutex mutex;
  Wake wake;
};

// What a client takes along from one network thread to another.
struct Guest {
  Family family;
  bool is_loopback = false;
  bool is_surplus = false;
  std::shared_ptr<Doorbell> doorbell = std::make_shared<Doorbell>();
  std::unique_ptr<Protocol> protocol;
  std::string input;
};

void Shrink(std::string& buffer) {
  if (buffer.empty() && buffer.capacity() > kIdleBufferBytesMax) buffer.shrink_to_fit();
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // Any thread. `socket` belongs to the loop's context.
  static void Seat(Socket socket, Guest guest, Loop& loop, Common& common) {
    const auto connection = std::make_shared<Connection>(std::move(socket), std::move(guest), loop, common);
    loop.Add(connection);
    asio::post(loop.context, [connection] { connection->Start(); });
  }

  Connection(Socket socket, Guest guest, Loop& loop, Common& common)
      : socket_(std::move(socket)), guest_(std::move(guest)), loop_(loop), common_(common) {}

  void Tick() {
    if (loop_.now > deadline_) state_ == State::kWaiting ? Turn() : Close();
  }

  void Close() {
    if (state_ == State::kClosed) return;
    guest_.protocol.reset();
    error_code unused;
    std::ignore = socket_.close(unused);
    --common_.connections;
    Leave();
  }

 private:
  enum class State : uint8_t { kWaiting, kTransferring, kLingering, kClosed };

  void Start() {
    wake_ = MakeWake();
    {
      const std::lock_guard lock(guest_.doorbell->mutex);
      guest_.doorbell->wake = wake_;
    }
    const auto ring = [doorbell = guest_.doorbell] {
      const std::lock_guard lock(doorbell->mutex);
      doorbell->wake();
    };
    if (!guest_.protocol) guest_.protocol = common_.make(ring, guest_.is_surplus);
    Turn();
  }

  void Leave() {
    state_ = State::kClosed;
    loop_.Remove(shared_from_this());
  }

  // A local client's packets arrive on the processor that it runs on. With all its connections on one thread, the two
  // come to share that processor, and neither wakes the other or pulls socket buffers across cores.
  Loop& BestLoop() {
    if (++reads_ % kReadsBetweenMoves != 0 || !guest_.is_loopback || tls_ || state_ != State::kWaiting) return loop_;
    int processor = 0;
    socklen_t size = sizeof(processor);
    const bool is_known = getsockopt(socket_.native_handle(), SOL_SOCKET, SO_INCOMING_CPU, &processor, &size) == 0;
    return is_known ? common_.loops[static_cast<size_t>(processor) % common_.loops.size()] : loop_;
  }

  // Requires: no read or write is under way.
  void MoveTo(Loop& loop) {
    Socket moved(loop.context);
    error_code code;
    const int descriptor = socket_.release();
    if (moved.assign(guest_.family, descriptor, code)) close(descriptor);
    if (code || moved.non_blocking(true, code)) return Close();
    Leave();
    Seat(std::move(moved), std::move(guest_), loop, common_);
  }

  // At most one turn waits in the queue, so no client gets more than its share.
  Wake MakeWake() {
    return [&context = loop_.context, weak = weak_from_this(), is_posted = std::make_shared<std::atomic<bool>>()] {
      if (is_posted->exchange(true)) return;
      asio::post(context, [weak, is_posted] {
        is_posted->exchange(false);  // Unlike a store, it shows this thread what each caller did before.
        if (const auto self = weak.lock()) self->Turn();
      });
    };
  }

  void Enter(State state, seconds time) {
    state_ = state;
    deadline_ = loop_.now + time;
  }

  void Turn() {
    is_turn_due_ = state_ != State::kWaiting;
    if (is_turn_due_) return;
    step_ = guest_.protocol->Turn(guest_.input, output_);
    guest_.input.erase(0, step_.consumed);
    Shrink(guest_.input);
    Enter(State::kTransferring, common_.options.transfer_time);
    // The socket nearly always takes it all at once, which saves a trip through the queue.
    error_code unused;  // The write below meets the same fault.
    const size_t sent = tls_ || output_.empty() ? 0 : socket_.write_some(asio::buffer(output_), unused);
    if (sent == output_.size()) return OnSent();
    auto done = [self = shared_from_this()](error_code code, size_t) { code ? self->Close() : self->OnSent(); };
    const auto rest = asio::buffer(output_) + sent;
    tls_ ? asio::async_write(*tls_, rest, std::move(done)) : asio::async_write(socket_, rest, std::move(done));
  }

  void OnSent() {
    if (state_ == State::kClosed) return;
    output_.clear();
    Shrink(output_);
    if (step_.then == Protocol::Then::kStartTls) return StartTls();
    if (step_.then == Protocol::Then::kClose) return Linger();
    Enter(State::kWaiting, step_.patience);
    if (is_turn_due_ || step_.then == Protocol::Then::kAgain) wake_();
    Read();
  }

  void Read() {
    if (is_reading_ || state_ == State::kClosed || guest_.input.size() >= common_.options.input_bytes_max) return;
    is_reading_ = true;
    auto done = [self = shared_from_this()](error_code code, size_t bytes) { self->OnRead(code, bytes); };
    const auto room = asio::buffer(arrived_);
    tls_ ? tls_->async_read_some(room, std::move(done)) : socket_.async_read_some(room, std::move(done));
  }

  void OnRead(error_code code, size_t bytes) {
    is_reading_ = false;
    if (code) return Close();
    if (state_ == State::kLingering) return Read();
    guest_.input.append(arrived_.data(), bytes);
    Loop& best = BestLoop();
    &best == &loop_ ? Turn() : MoveTo(best);
  }

  void StartTls() {
    // Bytes sent in the clear must never pass for ones that came through TLS.
    if (!guest_.input.empty() || is_reading_ || tls_ || !common_.tls) return Close();
    tls_.emplace(socket_, *common_.tls);
    tls_->async_handshake(asio::ssl::stream_base::server, [self = shared_from_this()](error_code code) {
      if (code || self->state_ == State::kClosed) return self->Close();
      self->state_ = State::kWaiting;
      self->Turn();
    });
  }

  // Closing with unread input would reset the connection, and the client might lose the last output.
  void Linger() {
    Enter(State::kLingering, kLingerTime);
    guest_.protocol.reset();
    guest_.input.clear();
    if (tls_) return tls_->async_shutdown([self = shared_from_this()](error_code) { self->Close(); });
    error_code unused;
    std::ignore = socket_.shutdown(tcp::socket::shutdown_send, unused);
    Read();
  }

  Socket socket_;
  Guest guest_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  Loop& loop_;
  Common& common_;
  Wake wake_;
  Protocol::Step step_;
  State state_ = State::kWaiting;
  seconds deadline_ = seconds::max();
  unsigned reads_ = 0;
  bool is_reading_ = false;
  bool is_turn_due_ = false;
  std::string output_;
  std::array<char, kReadBytes> arrived_{};
};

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
    address_ = fmt::format("{}:{}", bound.address().is_v6() ? "[" + host + "]" : host, bound.port());
  }

  ~AsioListener() override { AsioListener::Stop(); }

  void Start(ProtocolMaker make) override {
    common_.make = std::move(make);
    Accept();
    for (Loop& loop : common_.loops) {
      Tick(loop);
      loop.thread = std::thread([&loop] { loop.context.run(); });
    }
  }

  void Stop() override {
    for (Loop& loop : common_.loops) {
      loop.context.stop();
      if (loop.thread.joinable()) loop.thread.join();
    }
    for (Loop& loop : common_.loops) {
      for (const auto& connection : loop.Connections()) connection->Close();
    }
  }

  const std::string& address() const override { return address_; }
  bool is_loopback() const override { return is_loopback_; }

 private:
  static void Tick(Loop& loop) {
    loop.ticker.expires_after(kTick);
    loop.ticker.async_wait([&loop](error_code) {
      loop.now += kTick;
      for (const auto& connection : loop.Connections()) connection->Tick();
      Tick(loop);
    });
  }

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
    Guest guest{.family = peer.protocol(),
                .is_loopback = !file_ && AsTcp(peer).address().is_loopback(),
                .is_surplus = ++common_.connections > common_.options.connections_max};
    Connection::Seat(std::move(socket), std::move(guest), loop, common_);
  }

  Common common_;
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
