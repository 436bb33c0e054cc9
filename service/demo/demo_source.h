#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "service/demo/event_writer.h"
#include "service/demo/shop.h"
#include "service/kafka/embedded_kafka.h"
#include "views/sql/schema_loader.h"

namespace viewkeeper {

// schemas/logistics, as it was when the program was built.
std::vector<SchemaFile> DemoSchemaFiles();

// Plays PostgreSQL, Debezium and Kafka for the logistics example: a snapshot, then traffic for as long as it lives.
class DemoSource {
 public:
  DemoSource();  // Throws a Failure.

  std::string brokers() const { return kafka_->address(); }

 private:
  void Run(const std::stop_token& stop);

  std::unique_ptr<EmbeddedKafka> kafka_;
  EventWriter writer_;
  Shop shop_;
  std::jthread traffic_;
};

}  // namespace viewkeeper
