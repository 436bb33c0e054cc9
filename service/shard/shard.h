#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "service/metrics/monitor.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// PostgreSQL's cannot_connect_now, for a partition that is not served yet. Over HTTP it is a 503.
inline constexpr std::string_view kNotServed = "57P03";

// What can be done with one partition's folder. It is called on the shard's thread, and throws a Failure. Each call
// returns or throws soon after `stop` is set.
class ShardWork {
 public:
  virtual ~ShardWork() = default;

  // Makes a store from one of these URLs of backups, or from any other that it knows. Says whether it has.
  virtual bool Restore(const std::vector<std::string>& urls, const std::atomic<bool>& stop) = 0;
  virtual std::unique_ptr<Engine> Open() = 0;
  virtual bool IsTrimmed() = 0;  // Whether Kafka has dropped records that a new store would read.
  virtual void LoadFromSource(Engine& engine, const std::atomic<bool>& stop) = 0;
  // Applies Kafka's records until it is stopped, or until a fault that it tells the monitor of.
  virtual void Follow(Engine& engine, Monitor& monitor, const std::atomic<bool>& stop) = 0;
};

// A shard's store while it is open. Any thread may read it, but should let go of it once it is closing.
struct OpenShard {
  Monitor monitor;
  std::unique_ptr<Engine> engine;
  // It has reached the ends that Kafka had when it was opened, or cannot. Until then it may be far older than a peer's.
  std::atomic<bool> is_level = false;
  std::atomic<bool> is_closing = false;

  // Absent if it holds every row of the partition, so that a row which it lacks does not exist.
  std::optional<Error> WhyNotServed() const;
};

// One partition that this instance holds: a store like any replica's, and a thread that loads and keeps it. It reads
// Kafka whoever the group has given the partition to, so what it serves is right, and as fresh as it says, regardless.
class Shard {
 public:
  using Clock = std::chrono::steady_clock;

  struct Options {
    int32_t partition = 0;
    std::string folder;
    bool has_source = false;
    std::function<std::vector<std::string>()> backup_urls;  // Called on the shard's thread.
  };

  Shard(Options options, std::unique_ptr<ShardWork> work);
  ~Shard();  // Commits, and keeps the folder. Waits until nobody holds the open store.

  // Any thread may call these two. The first gives null while the store is not open.
  std::shared_ptr<OpenShard> open() const;
  std::optional<Error> WhyNotServed() const;

  // The rest is for one thread, which calls Review() often.
  void Review(Clock::time_point now);

  bool is_loading() const;
  // Whether reading on will not make it whole: Kafka has lost its place, or it has long been incomplete.
  bool needs_reload() const { return needs_reload_; }
  // Whether all that it has was loaded by this process, and never served.
  bool is_expendable() const { return !was_found_ && !was_served_; }

  void Stop() { Give(Order::kStop); }
  void StartOver() { Give(Order::kStartOver); }
  void LoadFromSource() { Give(Order::kLoadFromSource); }
  void Drop() { Give(Order::kDrop); }
  bool is_dropping() const;
  bool has_ended() const { return has_ended_; }

 private:
  enum class Order : uint8_t { kNone, kLoadFromSource, kStartOver, kStop, kDrop };  // A later one overrules.

  void Give(Order order);
  Order TakeOrder();
  void Run();
  void Keep(bool must_load);
  void Close();
  void NoteLevel(OpenShard& shard, const StoreStatus& status);

  const Options options_;
  const std::unique_ptr<ShardWork> work_;
  const bool was_found_;

  // Review() alone changes these.
  std::weak_ptr<OpenShard> reviewed_;
  std::vector<PartitionLag> first_ends_;
  std::optional<Clock::time_point> incomplete_since_;
  bool needs_reload_ = false;
  bool was_served_ = false;

  mutable std::mutex mutex_;
  std::condition_variable ordered_;
  Order order_ = Order::kNone;
  std::shared_ptr<OpenShard> open_;
  std::optional<Error> trouble_;  // Of the last attempt, until the next.

  std::atomic<bool> has_order_ = false;
  std::atomic<bool> has_ended_ = false;
  std::thread thread_;
};

}  // namespace viewkeeper
