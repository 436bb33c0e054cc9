#include "service/access/connection.h"

#include <sched.h>

#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

namespace viewkeeper::network {
namespace {

using boost::system::error_code;
using std::chrono::seconds;

constexpr unsigned kReadsBetweenLooks = 64;
constexpr unsigned kLooksApartMax = 3;
constexpr size_t kReadBytes = 8 << 10;
constexpr size_t kIdleBufferBytesMax = 128 << 10;
constexpr seconds kTick{1};
constexpr seconds kLingerTime{1};

void Shrink(std::string& buffer) {
  if (buffer.empty() && buffer.capacity() > kIdleBufferBytesMax) buffer.shrink_to_fit();
}

}  // namespace

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Guest guest, Loop& loop, Common& common)
      : socket_(std::move(socket)), guest_(std::move(guest)), loop_(loop), common_(common) {}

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

  void Leave() {
    state_ = State::kClosed;
    loop_.Remove(shared_from_this());
  }

  // A local client's packets arrive on the processor that it runs on. With all its connections on one thread, the two
  // come to share that processor, and neither wakes the other or pulls socket buffers across cores.
  Loop& BestLoop() {
    if (++reads_ % kReadsBetweenLooks != 0 || !guest_.is_loopback || tls_ || state_ != State::kWaiting) return loop_;
    int processor = 0;
    socklen_t size = sizeof(processor);
    const bool is_known = getsockopt(socket_.native_handle(), SOL_SOCKET, SO_INCOMING_CPU, &processor, &size) == 0;
    loop_.processor = sched_getcpu();
    looks_apart_ = is_known && processor != loop_.processor ? looks_apart_ + 1 : 0;
    // The scheduler often parts the two for a moment, and moving then would leave one thread with every client.
    if (looks_apart_ < kLooksApartMax) return loop_;
    const auto there = std::ranges::find(common_.loops, processor, [](Loop& loop) { return loop.processor.load(); });
    // Clients that share a core would otherwise all end on one thread, and leave the other cores idle.
    return there != common_.loops.end() && there->connection_count() <= loop_.connection_count() ? *there : loop_;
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
    std::ignore = socket_.shutdown(Socket::shutdown_send, unused);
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
  unsigned looks_apart_ = 0;  // In a row, at which the client ran on another processor.
  bool is_reading_ = false;
  bool is_turn_due_ = false;
  std::string output_;
  std::array<char, kReadBytes> arrived_{};
};

void Seat(Socket socket, Guest guest, Loop& loop, Common& common) {
  const auto connection = std::make_shared<Connection>(std::move(socket), std::move(guest), loop, common);
  loop.Add(connection);
  asio::post(loop.context, [connection] { connection->Start(); });
}

std::vector<std::shared_ptr<Connection>> Loop::Connections() {
  const std::lock_guard lock(mutex_);
  return {connections_.begin(), connections_.end()};
}

void Loop::TickEachSecond() {
  ticker.expires_after(kTick);
  ticker.async_wait([this](error_code) {
    now += kTick;
    for (const auto& connection : Connections()) connection->Tick();
    TickEachSecond();
  });
}

void Loop::CloseAll() {
  for (const auto& connection : Connections()) connection->Close();
}

}  // namespace viewkeeper::network
