#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace viewkeeper {

// A larger record is refused. Kafka's own default limit is 1 MiB.
inline constexpr size_t kRecordBytesMax = size_t{32} << 20;

// What decoding needs of one Kafka record. It owns none of the bytes.
struct Record {
  struct Header {
    std::string_view name;
    std::optional<std::string_view> value;
  };

  std::string_view topic;
  int32_t partition = 0;
  int64_t offset = 0;                       // kNoOffset for a bare event.
  std::optional<std::string_view> payload;  // Absent in a tombstone.
  std::optional<std::string_view> key;
  int64_t timestamp_ms = 0;  // Not positive if it has none.
  bool has_headers = false;
  bool has_key_change_header = false;  // __debezium.newkey or __debezium.oldkey.
  // From Debezium's context headers, or empty.
  std::string_view run_id;
  std::string_view connector_name;  // Its topic.prefix.
  std::string_view connector_kind;  // Such as "postgresql".
  std::vector<Header> headers;      // All but Debezium's own.

  // Notes one of the record's headers, which must live as long as the record. A null value has no data().
  void AddHeader(std::string_view name, std::string_view value) {
    constexpr std::string_view kOwn = "__debezium.";
    has_headers = true;
    if (!name.starts_with(kOwn))
      return headers.push_back({name, value.data() != nullptr ? std::optional(value) : std::nullopt});
    name.remove_prefix(kOwn.size());
    if (name == "context.runId") run_id = value;
    if (name == "context.connectorLogicalName") connector_name = value;
    if (name == "context.connectorName") connector_kind = value;
    if (name == "newkey" || name == "oldkey") has_key_change_header = true;
  }

  // The last of that name, which is the one that counts. Null if there is none.
  const Header* FindHeader(std::string_view name) const {
    for (size_t i = headers.size(); i-- > 0;) {
      if (headers[i].name == name) return &headers[i];
    }
    return nullptr;
  }
};

}  // namespace viewkeeper
