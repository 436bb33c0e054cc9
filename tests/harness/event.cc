#include "tests/harness/event.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

namespace viewkeeper {

std::string Event::Json() const {
  const bool has_position = snapshot != "incremental";
  const std::string block = total_order == 0 ? ""
                                             : fmt::format(R"("transaction":{{"id":"{}:{}","total_order":{}}},)",
                                                           transaction, lsn, total_order);
  return fmt::format(
      R"({{"before":{},"after":{},"source":{{"connector":"postgresql","name":"{}","snapshot":"{}",)"
      R"("sequence":"[{},\"{}\"]","ts_us":{},"schema":"public","table":"{}","txId":{},"lsn":{}}},{}"op":"{}","ts_us":{}}})",
      before, after, connector, snapshot, previous_commit ? fmt::format(R"(\"{}\")", *previous_commit) : "null", lsn,
      time_us, table, has_position ? std::to_string(transaction) : "null", has_position ? std::to_string(lsn) : "null",
      block, op, sent_us);
}

std::string DecimalJson(__int128 unscaled) {
  std::string bytes;
  do {
    bytes.insert(bytes.begin(), static_cast<char>(unscaled));
    unscaled >>= 8;
  } while (unscaled != ((bytes.front() & 0x80) != 0 ? -1 : 0));
  return fmt::format(R"("{}")", absl::Base64Escape(bytes));
}

}  // namespace viewkeeper
