#pragma once

#include <list>
#include <map>
#include <span>
#include <string>

#include "service/cdc/decoder.h"
#include "service/cdc/envelope.h"
#include "service/cdc/flattened.h"
#include "service/cdc/outbox.h"
#include "service/cdc/record_parser.h"
#include "service/cdc/table_router.h"

namespace viewkeeper {

// An event, with all that is needed to read its rows.
struct FoundEvent : SourceEvent {
  TableRouter::Route* route = nullptr;  // Null if no view reads its table.
  SchemaBlock* block = nullptr;         // Null if the record has no schema.
  const WireModes* modes = nullptr;
  bool deletes_by_tombstone = false;
};

// Tells the form of a record, and has the reader for that form find its event.
class EventReader {
 public:
  enum class Outcome : uint8_t { kChange, kControl, kTombstone };

  // `tables` outlives the reader.
  EventReader(std::span<const TableLayout> tables, DecodeOptions options);

  // The event is valid until the next call, and as long as the record. Throws a Failure.
  Outcome Read(const Record& record, FoundEvent& event);

  // A tombstone does not say whether it follows a delete or stands for one. Only the topic's rows do.
  void NoteTombstones(std::string_view topic, bool are_deletes);

  // Null if no view reads the event's table.
  TableRouter::Route* FindRoute(const SourceEvent& event);

  // How many of the events that an END counts are of stored tables.
  uint64_t CountStoredEvents(const JsonNode& data_collections, bool is_mysql);

 private:
  struct Connector {
    Connector(ConnectorProfile settings, std::span<const TableLayout> tables, RecordParser& parser)
        : profile(std::move(settings)), flat(profile, parser), outbox(profile, tables, parser) {}

    const ConnectorProfile profile;
    FlatReader flat;
    OutboxReader outbox;
  };

  Connector& ConnectorNamed(std::string_view name);
  Connector& FlatteningConnectorOf(const Record& record);
  bool ReadOutbox(const Record& record, FoundEvent& event);
  Outcome ReadFlattened(const Record& record, const JsonNode& row, FoundEvent& event);
  Outcome ReadTombstone(const Record& record, FoundEvent& event);
  bool FitsItsTable(const FoundEvent& event, const Record& record);
  void RequireTableInTombstones(const FoundEvent& event, const Record& record);
  void Route(FoundEvent& event);

  std::span<const TableLayout> tables_;
  std::shared_ptr<SchemaRegistry> registry_;
  TableRouter router_;
  RecordParser parser_;
  RecordParser side_parser_;  // For what is read while the nodes of a record's value are in use.
  EnvelopeReader envelopes_;
  std::list<Connector> connectors_;  // The last has the defaults.
  bool has_flattening_ = false;
  std::map<std::string, bool, std::less<>> tombstones_are_deletes_;  // By topic. Kept only once there is flattening.
  SchemaBlock undescribed_;
};

}  // namespace viewkeeper
