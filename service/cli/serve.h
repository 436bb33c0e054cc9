#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "service/cli/settings.h"
#include "service/http/server.h"
#include "service/kafka/kafka_options.h"
#include "views/engine/schema.h"

namespace viewkeeper {

struct ServeOptions {
  std::function<Schema()> compile;  // Called again on SIGHUP. May throw a Failure.
  KafkaOptions kafka;
  bool until_caught_up = false;
  std::function<void(const std::string& url)> on_listening;
  std::function<void(const std::string& url)> on_pg_listening;  // Called first.
};

// On --listen. Throws a Failure.
std::unique_ptr<HttpServer> ListenForHttp(const Settings& settings, const Access& access);

// Keeps the views from Kafka and serves them until `stop` is set. Throws a Failure.
void Serve(const Settings& settings, const ServeOptions& options, const std::atomic<bool>& stop);

}  // namespace viewkeeper
