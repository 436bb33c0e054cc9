#include "service/shard/shard.h"

#include <algorithm>
#include <filesystem>

#include "service/kafka/resume.h"
#include "service/metrics/log.h"
#include "service/shard/shard_folders.h"
#include "views/store/open_store.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::seconds kRetryPeriod{5};
// A snapshot is known to have ended only with the connector's next heartbeat.
constexpr std::chrono::seconds kIncompletePatience{5};
constexpr std::chrono::milliseconds kReadersPollPeriod{10};

Error NotServed(std::string why, std::string hint = {}) {
  return {std::string(kNotServed), std::move(why), std::move(hint)};
}

bool Exists(const std::string& path) {
  std::error_code unused;  // Opening it meets the same fault.
  return std::filesystem::exists(path, unused);
}

}  // namespace

std::optional<Error> OpenShard::WhyNotServed() const {
  const std::shared_ptr<const StoreStatus> status = engine->status();
  if (!is_level || !status->has_caught_up || status->is_restored) {
    if (const std::optional<Error> cause = monitor.stop_cause())
      return Error{std::string(kNotServed), cause->message, cause->hint, cause->place};
    return NotServed("it has not yet caught up with the topics");
  }
  if (status->incomplete)
    return NotServed(status->incomplete->message, "give the instances --source URL, or a backup in --restore-from");
  if (status->has_heartbeats) return std::nullopt;
  return NotServed("no source heartbeat has shown that truncates are announced to every shard",
                   "run the output of `viewkeeper source sql`, use the settings of `viewkeeper source connector`, and "
                   "include the heartbeat table's topic in --topics");
}

Shard::Shard(Options options, std::unique_ptr<ShardWork> work)
    : options_(std::move(options)),
      work_(std::move(work)),
      was_found_(Exists(options_.folder)),
      thread_([this] { Run(); }) {}

Shard::~Shard() {
  Stop();
  thread_.join();
}

std::shared_ptr<OpenShard> Shard::open() const {
  const std::lock_guard lock(mutex_);
  return has_order_ ? nullptr : open_;
}

std::optional<Error> Shard::WhyNotServed() const {
  if (const std::shared_ptr<OpenShard> shard = open()) return shard->WhyNotServed();
  const std::lock_guard lock(mutex_);
  if (trouble_) return Error{std::string(kNotServed), trouble_->message, trouble_->hint, trouble_->place};
  return NotServed(order_ >= Order::kStop ? "it is being closed" : "it is being loaded");
}

bool Shard::is_loading() const {
  if (const std::shared_ptr<OpenShard> shard = open()) return !shard->is_level;
  const std::lock_guard lock(mutex_);
  return !trouble_ && order_ < Order::kStop;
}

bool Shard::is_dropping() const {
  const std::lock_guard lock(mutex_);
  return order_ == Order::kDrop;
}

void Shard::Review(Clock::time_point now) {
  needs_reload_ = false;
  const std::shared_ptr<OpenShard> shard = open();
  if (!shard) return;
  if (std::exchange(reviewed_, shard).lock() != shard) {
    first_ends_.clear();
    incomplete_since_.reset();
  }
  const std::shared_ptr<const StoreStatus> status = shard->engine->status();
  if (!shard->is_level) NoteLevel(*shard, *status);
  // Until there are heartbeats, the connector may still be sending its snapshot.
  if (!shard->is_level || !status->has_caught_up || !status->has_heartbeats || !status->incomplete) {
    incomplete_since_.reset();
  } else if (!incomplete_since_) {
    incomplete_since_ = now;
  }
  const std::optional<Error> cause = shard->monitor.stop_cause();
  needs_reload_ = cause ? IsLoss(*cause) : incomplete_since_ && now - *incomplete_since_ >= kIncompletePatience;
  if (!was_served_ && !shard->WhyNotServed()) {
    was_served_ = true;
    Log(LogLevel::kInfo, "partition {} is served", options_.partition);
  }
}

void Shard::NoteLevel(OpenShard& shard, const StoreStatus& status) {
  const std::vector<PartitionLag> lags = shard.monitor.OffsetLags(status);
  if (lags.size() != first_ends_.size()) first_ends_ = lags;
  const auto has_passed = [](const PartitionLag& lag, const PartitionLag& first) {
    return lag.records == 0 || (lag.next_offset >= first.range.end && lag.next_offset <= lag.range.end);
  };
  const Evidence evidence = shard.monitor.Gather(status);
  shard.is_level = evidence.stop_cause || evidence.kafka_outage || evidence.registry_outage ||
                   (!lags.empty() && std::ranges::equal(lags, first_ends_, has_passed));
}

void Shard::Give(Order order) {
  const std::lock_guard lock(mutex_);
  order_ = std::max(order_, order);
  has_order_ = true;
  ordered_.notify_one();
}

Shard::Order Shard::TakeOrder() {
  std::unique_lock lock(mutex_);
  if (trouble_) ordered_.wait_for(lock, kRetryPeriod, [&] { return has_order_.load(); });
  trouble_.reset();
  if (order_ >= Order::kStop) return order_;
  has_order_ = false;
  return std::exchange(order_, Order::kNone);
}

void Shard::Run() {
  SetLogPrefix(fmt::format("partition {}: ", options_.partition));
  for (Order order = Order::kNone; order < Order::kStop;) {
    order = TakeOrder();
    const Status kept = Catch([&] {
      if (order == Order::kStartOver || order == Order::kDrop) RemoveShardFolder(options_.folder);
      if (order < Order::kStop) Keep(order == Order::kLoadFromSource);
    });
    Close();
    if (kept.ok() || (order < Order::kStop && has_order_)) continue;
    LogText(LogLevel::kError, kept.error().ToString());
    const std::lock_guard lock(mutex_);
    trouble_ = kept.error();
  }
  has_ended_ = true;
}

// Returns once there is an order.
void Shard::Keep(bool must_load) {
  if (!FindStore(options_.folder).OrThrow()) {
    RemoveShardFolder(options_.folder);  // A restore may have been cut short.
    if (!work_->Restore(options_.backup_urls(), has_order_)) {
      if (has_order_) return;
      must_load = options_.has_source && work_->IsTrimmed();
      if (!must_load) LogText(LogLevel::kInfo, "loading it from Kafka");
    }
  }
  const auto shard = std::make_shared<OpenShard>();
  shard->engine = work_->Open();
  {
    const std::lock_guard lock(mutex_);
    open_ = shard;
  }
  if (must_load || (options_.has_source && shard->engine->load_bookmark())) {
    LogText(LogLevel::kInfo, "loading it from the source");
    work_->LoadFromSource(*shard->engine, has_order_);
  }
  work_->Follow(*shard->engine, shard->monitor, has_order_);
  std::unique_lock lock(mutex_);
  ordered_.wait(lock, [&] { return has_order_.load(); });
}

// The store is closed on this thread, so that it is known when its folder is free.
void Shard::Close() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<OpenShard> shard = std::exchange(open_, nullptr);
  lock.unlock();
  if (!shard) return;
  shard->is_closing = true;
  while (shard.use_count() > 1) std::this_thread::sleep_for(kReadersPollPeriod);
}

}  // namespace viewkeeper
