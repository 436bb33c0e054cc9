#pragma once

#include <librdkafka/rdkafka.h>

#include <string>
#include <string_view>

#include "service/cdc/record.h"

namespace viewkeeper {

// Turns librdkafka's messages into records. A record may point into any message since the last Forget().
//
// librdkafka allocates for each header that it parses, which is a tenth of all the work on an event. Debezium's headers
// are the same in nearly every record, so they are parsed only when their bytes differ from those before.
class MessageReader {
 public:
  // `next` is the message that was delivered after this one, or null.
  const Record& Read(std::string_view topic, const rd_kafka_message_t& message, const rd_kafka_message_t* next);
  void Forget() { encoded_headers_.clear(); }

 private:
  bool HasSameHeaders(const rd_kafka_message_t& message, const rd_kafka_message_t* next) const;
  void ParseHeaders(const rd_kafka_message_t& message);

  Record record_;
  std::string encoded_headers_;  // Those of `record_`, as Kafka's record format has them.
};

}  // namespace viewkeeper
