#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/cdc/connector_settings.h"
#include "service/cdc/wire_modes.h"

namespace viewkeeper {

// A field of the event or the row that a transform puts elsewhere, under `name`.
struct MovedField {
  std::string field;
  std::string name;
};

// Of ExtractNewRecordState.
struct FlattenOptions {
  enum class Deletes : uint8_t { kTombstone, kMarked, kDropped };

  Deletes deletes = Deletes::kTombstone;
  std::vector<MovedField> fields;  // Each `field` is as in add.fields, such as "lsn" or "source.lsn".
  std::vector<MovedField> headers;
};

// Of EventRouter. The defaults are its own.
struct OutboxOptions {
  std::string id_column = "id";
  std::string key_column = "aggregateid";
  std::string payload_column = "payload";
  std::string route_column = "aggregatetype";  // Empty if the topic does not show it.
  std::string topic_prefix = "outbox.event.";
  std::string topic_suffix;
  std::vector<std::string> tables;  // Those that the connector reads, if it lists them.
  std::vector<MovedField> in_headers;
  std::vector<MovedField> in_envelope;
};

// What decoding needs of a connector's settings. A default one assumes Debezium's defaults.
struct ConnectorProfile {
  // Throws a Failure that names a setting whose value is not known.
  static ConnectorProfile Of(const ConnectorSettings& settings);

  std::string name;  // Its topic.prefix.
  std::string kind;  // As in source.connector, or empty.
  WireModes modes;
  std::optional<FlattenOptions> flatten;
  std::optional<OutboxOptions> outbox;
};

}  // namespace viewkeeper
