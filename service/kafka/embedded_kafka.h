#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"

namespace viewkeeper {

// librdkafka's mock cluster on a loopback port, with a producer. It keeps only the last 5 MiB of each partition.
class EmbeddedKafka {
 public:
  using Header = std::pair<std::string, std::string>;

  static Result<std::unique_ptr<EmbeddedKafka>> Start();
  ~EmbeddedKafka();

  std::string address() const;
  Status CreateTopic(const std::string& topic, int32_t partitions);

  // Returns before the record is in the partition. Flush() waits for that.
  Status Produce(const std::string& topic, int32_t partition, std::string_view key,
                 std::optional<std::string_view> payload, const std::vector<Header>& headers);
  Status Flush();

  // A broker that is down drops its connections and refuses new ones.
  Status SetBrokerUp(bool is_up);

 private:
  struct Handles;
  explicit EmbeddedKafka(std::unique_ptr<Handles> handles);

  std::unique_ptr<Handles> handles_;
};

}  // namespace viewkeeper
