#pragma once

#include <atomic>
#include <list>
#include <map>
#include <string>
#include <thread>

#include "service/kafka/kafka_options.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// A thread for each view that is published to a topic. Each logs its faults, and tries again.
class Publishers {
 public:
  using Topics = std::map<std::string, std::string>;  // By view.

  // Refuses topics and Kafka settings that cannot work, without asking the brokers.
  static Status Check(const Topics& topics, const KafkaOptions& kafka);

  // Made and destroyed on the engine's writer thread. Requires: each view exists and has a key, and the feed is on.
  Publishers(Engine& engine, Monitor& monitor, const Topics& topics, const KafkaOptions& kafka);
  ~Publishers();  // Commits how far they have come.

  // Waits until all that is committed has been published, or `stop` is set. Fails on any fault.
  Status Finish(const std::atomic<bool>& stop);

 private:
  struct Worker {
    std::string view;
    std::string topic;
    PublishActivity* activity = nullptr;
    Status outcome;
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  void Run(Worker& worker, const std::stop_token& stop);

  Engine& engine_;
  const KafkaOptions kafka_;
  std::atomic<bool> is_finishing_ = false;
  std::list<Worker> workers_;
};

}  // namespace viewkeeper
