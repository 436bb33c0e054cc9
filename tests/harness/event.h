#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace viewkeeper {

// A change event, as Debezium's PostgreSQL connector would send it.
struct Event {
  char op = 'c';
  std::string table;
  std::string before = "null";  // JSON.
  std::string after = "null";
  std::string snapshot = "false";
  std::string connector = "shop";
  int64_t time_us = 0;
  uint64_t transaction = 0;
  std::optional<uint64_t> previous_commit;
  uint64_t lsn = 0;
  int64_t sent_us = 0;
  std::string run;  // The runId header, if any.
  bool has_key_change_header = false;
  uint64_t total_order = 0;  // Not 0 with transaction metadata.

  std::string Json() const;
};

inline constexpr std::string_view kPlaceholderJson = R"("__debezium_unavailable_value")";

// An unscaled decimal in its default wire form, quoted.
std::string DecimalJson(__int128 unscaled);

}  // namespace viewkeeper
