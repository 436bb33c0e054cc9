#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace viewkeeper {

// A larger record is refused. Kafka's own default limit is 1 MiB.
inline constexpr size_t kRecordBytesMax = size_t{32} << 20;

// What decoding needs of one Kafka record. It owns nothing.
struct Record {
  std::string_view topic;
  int32_t partition = 0;
  int64_t offset = 0;                       // kNoOffset for a bare event.
  std::optional<std::string_view> payload;  // Absent in a tombstone.
  bool has_headers = false;
  bool has_key_change_header = false;  // __debezium.newkey or __debezium.oldkey.
  std::string_view run_id;             // __debezium.context.runId, or empty.

  // Notes one of the record's headers. `value` must live as long as the record.
  void AddHeader(std::string_view name, std::string_view value) {
    has_headers = true;
    if (name == "__debezium.context.runId") run_id = value;
    if (name == "__debezium.newkey" || name == "__debezium.oldkey") has_key_change_header = true;
  }
};

}  // namespace viewkeeper
