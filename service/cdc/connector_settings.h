#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace viewkeeper {

// A Debezium connector's settings, in the order in which they were set.
class ConnectorSettings {
 public:
  // Takes Java properties, or JSON as Kafka Connect's REST API takes or gives it. Throws a Failure that shows no value.
  static ConnectorSettings Parse(std::string_view text);

  void Set(const std::string& key, std::string value);
  // Without surrounding space.
  std::string Get(std::string_view key, std::string_view default_value = {}) const;
  std::vector<std::string> List(std::string_view key, std::string_view default_value = {}, char separator = ',') const;

  std::string ToProperties() const;
  // The body of POST /connectors.
  std::string ToJson() const;

 private:
  std::vector<std::pair<std::string, std::string>> entries_;
};

}  // namespace viewkeeper
