#pragma once

#include <atomic>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>
#include <vector>

#include "service/access/listener.h"

// How a listener carries an accepted connection's bytes to and from its Protocol. Only this folder includes it.
namespace viewkeeper::network {

namespace asio = boost::asio;
using Family = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Family, asio::io_context::executor_type>;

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

  size_t connection_count() {
    const std::lock_guard lock(mutex_);
    return connections_.size();
  }

  void TickEachSecond();
  void CloseAll();  // Requires: the thread has ended.

  asio::io_context context{1};
  asio::steady_timer ticker{context};
  std::chrono::seconds now{0};
  std::atomic<int> processor = -1;  // Where its thread was last seen to run.
  std::thread thread;

 private:
  std::vector<std::shared_ptr<Connection>> Connections();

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

// Any thread. `socket` belongs to the loop's context.
void Seat(Socket socket, Guest guest, Loop& loop, Common& common);

}  // namespace viewkeeper::network
