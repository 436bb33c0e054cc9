#pragma once

#include <array>
#include <bitset>
#include <vector>

#include "service/cdc/connector_profile.h"
#include "service/cdc/event.h"
#include "service/cdc/facts.h"
#include "service/cdc/record_parser.h"

namespace viewkeeper {

// Reads the rows that one connector's ExtractNewRecordState has taken out of their envelopes. Faults throw a Failure.
class FlatReader {
 public:
  // What a record holds beside its columns.
  struct Marks {
    Facts facts{};
    std::bitset<Facts::kCount> named;  // Even if null.
    bool names_table_in_header = false;
    const JsonNode* deleted = nullptr;

    bool any() const { return named.any() || deleted != nullptr; }
  };

  // Both outlive the reader. If the profile flattens, logs what its rows cannot promise.
  FlatReader(const ConnectorProfile& profile, RecordParser& header_parser);

  // `row` is an object, or null for a tombstone. The result is valid until the next call.
  Marks FindMarks(const Record& record, const JsonNode* row);

  // Leaves a tombstone's `before` to the caller.
  void Read(const Marks& marks, const Record& record, const JsonNode* row, SourceEvent& event) const;

  // Logs, once, what rows with these marks cannot promise.
  void WarnOnce(const Marks& marks, std::string_view connector);

 private:
  struct Place {
    size_t fact;
    std::string name;
  };

  static std::vector<Place> PlacesOf(const std::vector<MovedField>* listed);
  void Warn(const Marks& marks, FlattenOptions::Deletes deletes, std::string_view connector);

  const ConnectorProfile& profile_;
  RecordParser& header_parser_;
  std::vector<Place> fields_;
  std::vector<Place> headers_;
  MemberIndex index_{{}};  // Of fields_, and then the mark of a delete.
  std::array<JsonNode, Facts::kCount> header_nodes_;
  std::array<std::string, Facts::kCount> header_texts_;
  bool has_warned_ = false;
};

// The parts of a topic named PREFIX.SCHEMA.TABLE, as Debezium names them. A shorter name has no schema.
struct TopicName {
  explicit TopicName(std::string_view topic);

  std::string_view prefix;
  std::string_view schema;
  std::string_view table;
};

}  // namespace viewkeeper
