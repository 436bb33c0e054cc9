#include "service/cdc/event_reader.h"

#include <algorithm>

namespace viewkeeper {
namespace {

using Part = RecordParser::Part;
using Deletes = FlattenOptions::Deletes;

}  // namespace

EventReader::EventReader(std::span<const TableLayout> tables, DecodeOptions options)
    : tables_(tables),
      registry_(std::move(options.registry)),
      router_(tables),
      parser_(registry_.get()),
      side_parser_(registry_.get()) {
  options.connectors.emplace_back();
  for (ConnectorProfile& profile : options.connectors) {
    has_flattening_ |= profile.flatten.has_value();
    connectors_.emplace_back(std::move(profile), tables, side_parser_);
  }
}

EventReader::Outcome EventReader::Read(const Record& record, FoundEvent& event) {
  if (!record.headers.empty() && ReadOutbox(record, event)) return Outcome::kChange;
  if (!record.payload || *record.payload == "null") return ReadTombstone(record, event);
  const auto [payload, block] = parser_.Parse(record, Part::kValue);
  if (payload.is_null()) return ReadTombstone(record, event);
  if (!payload.is_object()) ThrowNoEvent(payload, record);
  event.block = block;
  const EnvelopeReader::Outcome outcome = envelopes_.Read(payload, record, event);
  if (outcome == EnvelopeReader::Outcome::kControl) return Outcome::kControl;
  if (outcome == EnvelopeReader::Outcome::kNeither) return ReadFlattened(record, payload, event);
  event.modes = &ConnectorNamed(event.connector).profile.modes;
  if (has_flattening_) NoteTombstones(record.topic, false);
  Route(event);
  return Outcome::kChange;
}

void EventReader::NoteTombstones(std::string_view topic, bool are_deletes) {
  has_flattening_ = true;
  const auto known = tombstones_are_deletes_.find(topic);
  (known != tombstones_are_deletes_.end() ? known->second : tombstones_are_deletes_[std::string(topic)]) = are_deletes;
}

uint64_t EventReader::CountStoredEvents(const JsonNode& data_collections, bool is_mysql) {
  uint64_t events = 0;
  for (const JsonNode& collection : data_collections) {
    const std::string_view name = collection.TextOf("data_collection");
    const size_t dot = name.find('.');
    const std::string_view schema = name.substr(0, dot);
    const TableRouter::Route* route =
        FindRoute({.schema = schema, .table = name.substr(dot + 1), .schema_may_be_database = is_mysql});
    const JsonNode* count = collection.Find("event_count");
    if (count == nullptr || route == nullptr || (is_mysql && !route->database.empty() && route->database != schema))
      continue;
    events += std::max<int64_t>(count->integer().value_or(0), 0);
  }
  return events;
}

EventReader::Connector& EventReader::ConnectorNamed(std::string_view name) {
  for (Connector& connector : connectors_) {
    if (connector.profile.name == name) return connector;
  }
  return connectors_.back();
}

EventReader::Connector& EventReader::FlatteningConnectorOf(const Record& record) {
  if (!record.connector_name.empty()) return ConnectorNamed(record.connector_name);
  Connector& named = ConnectorNamed(TopicName(record.topic).prefix);
  // A transform may have renamed the topic.
  const auto flattens = [](const Connector& it) { return it.profile.flatten.has_value(); };
  if (&named != &connectors_.back() || std::ranges::count_if(connectors_, flattens) != 1) return named;
  return *std::ranges::find_if(connectors_, flattens);
}

bool EventReader::ReadOutbox(const Record& record, FoundEvent& event) {
  for (Connector& connector : connectors_) {
    const bool may_be_its =
        connector.profile.outbox && (record.connector_name.empty() || record.connector_name == connector.profile.name);
    if ((!may_be_its && &connector != &connectors_.back()) || !connector.outbox.Takes(record)) continue;
    connector.outbox.Read(record, event);
    const std::string_view kind = record.connector_kind.empty() ? connector.profile.kind : record.connector_kind;
    event.is_mysql = kind == "mysql" || kind == "mariadb";
    event.modes = &connector.profile.modes;
    Route(event);
    return true;
  }
  return false;
}

EventReader::Outcome EventReader::ReadFlattened(const Record& record, const JsonNode& row, FoundEvent& event) {
  Connector& connector = FlatteningConnectorOf(record);
  const std::optional<FlattenOptions>& stated = connector.profile.flatten;
  const FlatReader::Marks marks = connector.flat.FindMarks(record, &row);
  if (!marks.any() && LooksLikeControlRecord(row)) return Outcome::kControl;
  connector.flat.Read(marks, record, &row, event);
  event.modes = &connector.profile.modes;
  Route(event);
  if (!marks.any() && !stated && (record.FindHeader("id") != nullptr || !FitsItsTable(event, record))) {
    ThrowNoEvent(row, record);
  }
  event.deletes_by_tombstone = marks.deleted == nullptr && !(stated && stated->deletes == Deletes::kDropped);
  if (event.deletes_by_tombstone && !marks.names_table_in_header) RequireTableInTombstones(event, record);
  NoteTombstones(record.topic, event.deletes_by_tombstone);
  connector.flat.WarnOnce(marks, event.connector);
  return Outcome::kChange;
}

// With no mark, only its topic and its columns show a flattened row.
bool EventReader::FitsItsTable(const FoundEvent& event, const Record& record) {
  const JsonNode& row = *event.after;
  if (row.Find("specversion") != nullptr || (row.Find("op") != nullptr && row.Find("after") != nullptr)) return false;
  // Debezium's own topics, for tables that no view reads, show by its headers or by their names.
  if (event.route == nullptr) return !record.run_id.empty() || router_.HasSchema(TopicName(record.topic).schema);
  SchemaBlock& block = event.block != nullptr ? *event.block : undescribed_;
  return std::ranges::all_of(event.route->takers, [&](TableRouter::Taker taker) {
    return block.ReaderFor(tables_[taker.table], {event.modes, event.is_mysql}).HasEveryColumn(row);
  });
}

void EventReader::RequireTableInTombstones(const FoundEvent& event, const Record& record) {
  if (event.route == nullptr || TopicName(record.topic).table == event.table) return;
  Throw(MakeError(sqlstate::kNotSupported,
                  "the flattened rows of table {} do not mark deletes, and a tombstone in this topic would not name it",
                  event.table)
            .WithHint("in ExtractNewRecordState, set delete.tombstone.handling.mode=rewrite, or add.headers=op,table"));
}

EventReader::Outcome EventReader::ReadTombstone(const Record& record, FoundEvent& event) {
  if (!has_flattening_ && record.headers.empty()) return Outcome::kTombstone;
  Connector& connector = FlatteningConnectorOf(record);
  const std::optional<FlattenOptions>& stated = connector.profile.flatten;
  const FlatReader::Marks marks = connector.flat.FindMarks(record, nullptr);
  const auto known = tombstones_are_deletes_.find(record.topic);
  const bool is_delete = known != tombstones_are_deletes_.end() ? known->second
                         : stated                               ? stated->deletes == Deletes::kTombstone
                                                                : marks.any();
  if (!is_delete) return Outcome::kTombstone;
  connector.flat.Read(marks, record, nullptr, event);
  Route(event);
  if (event.route == nullptr) return Outcome::kTombstone;
  const Result<RecordParser::Contents> key = Catch([&] { return parser_.Parse(record, Part::kKey); });
  if (!key.ok() && key.error().sqlstate == sqlstate::kIo) Throw(key.error());
  if (!key.ok() || !key->payload.is_object()) {
    Throw(MakeError(sqlstate::kBadData, "the tombstone stands for a delete, and its key names no columns: {}",
                    key.ok() ? "it is a single value" : key.error().message)
              .WithHint("in ExtractNewRecordState, set delete.tombstone.handling.mode=rewrite"));
  }
  event.before = &key->payload;
  event.block = key->block;
  event.modes = &connector.profile.modes;
  event.deletes_by_tombstone = true;
  return Outcome::kChange;
}

TableRouter::Route* EventReader::FindRoute(const SourceEvent& event) {
  return event.schema_may_be_database ? router_.FindInDatabase(event.schema, event.table)
                                      : router_.Find(event.schema, event.table);
}

void EventReader::Route(FoundEvent& event) {
  event.route = FindRoute(event);
  if (event.route != nullptr && event.schema_may_be_database)
    TableRouter::Claim(*event.route, event.schema, event.table);
}

}  // namespace viewkeeper
