#pragma once

#include <span>
#include <string>
#include <vector>

#include "service/cdc/connector_profile.h"
#include "service/cdc/event.h"
#include "service/cdc/record_parser.h"

namespace viewkeeper {

// Puts an outbox table's row together again from the topic, key, headers and value that EventRouter made of it.
class OutboxReader {
 public:
  // All outlive the reader. A profile with no EventRouter stands for one with its defaults.
  OutboxReader(const ConnectorProfile& profile, std::span<const TableLayout> tables, RecordParser& parser);

  bool Takes(const Record& record) const;

  // The event is valid until the next call. Throws a Failure. Requires: Takes(record).
  void Read(const Record& record, SourceEvent& event);

 private:
  const TableLayout* TableOf(std::string_view topic);
  void AddHeaders(const Record& record, const TableLayout& table);
  void AddValue(const Record& record, const TableLayout& table);
  void Add(const TableLayout& table, std::string_view column, const JsonNode& sent);

  const OutboxOptions options_;
  const bool is_stated_;
  std::span<const TableLayout> tables_;
  RecordParser& parser_;
  std::vector<const TableLayout*> candidates_;  // For a topic that no table is named after.
  bool has_warned_ = false;
  Arena arena_;
  std::vector<JsonNode> members_;
  JsonNode row_;
};

}  // namespace viewkeeper
