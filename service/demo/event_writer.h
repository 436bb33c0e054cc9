#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "service/kafka/embedded_kafka.h"

namespace viewkeeper {

// Writes row changes as Debezium's PostgreSQL connector does in the order-keyed set-up. Faults throw a Failure.
class EventWriter {
 public:
  static constexpr std::string_view kTopicPattern = R"(^shop\.)";

  struct Row {
    std::string_view table;
    int64_t order_id = 0;  // 0 in a table that belongs to no order.
    int64_t id = 0;
    std::string columns;  // The JSON members after "id".
  };

  explicit EventWriter(EmbeddedKafka& kafka);

  void BeginTransaction();
  void Snapshot(const Row& row, bool is_last);
  void Insert(const Row& row) { Write('c', row, "false"); }
  void Update(const Row& row) { Write('u', row, "false"); }
  void Delete(const Row& row) { Write('d', row, "false"); }

  int64_t time_us() const { return time_us_; }

  // Debezium's default forms, as JSON.
  static std::string Decimal(int64_t unscaled);
  static std::string Timestamp(int64_t time_us);

 private:
  void Write(char op, const Row& row, std::string_view snapshot);

  EmbeddedKafka& kafka_;
  int64_t time_us_ = 0;
  int64_t transaction_ = 0;
  int64_t lsn_ = 0;
  int64_t previous_commit_lsn_ = 0;
  bool has_begun_snapshot_ = false;
};

}  // namespace viewkeeper
