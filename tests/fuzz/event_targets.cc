// The decoder alone, in each format. It is many times faster to run than the engine.

#include "service/cdc/connector_settings.h"
#include "service/cdc/decoder.h"
#include "service/cdc/json_document.h"
#include "service/cdc/schema_registry.h"
#include "tests/fuzz/depot.h"
#include "tests/fuzz/target.h"
#include "views/value/json_form.h"
#include "views/value/row_codec.h"

namespace viewkeeper::fuzz {
namespace {

std::span<const TableLayout> Tables() {
  static const Schema schema = CompileViews(R"(
    CREATE TABLE outbox (id integer PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload jsonb);
    CREATE MATERIALIZED VIEW a AS TABLE orders;
    CREATE MATERIALIZED VIEW b AS TABLE items;
    CREATE MATERIALIZED VIEW c AS TABLE kinds;
    CREATE MATERIALIZED VIEW d AS TABLE outbox)");
  return schema.tables();
}

// Every value that the decoder lets in must be one of its column's type.
void Decode(Decoder& decoder, const Record& record) {
  ChangeBatch batch(Tables());
  const bool is_refused = !decoder.Decode(record, batch).ok();
  CHECK(!is_refused || batch.changes().empty(), "a refused record left changes");
  std::vector<Value> row;
  for (const ChangeBatch::Change& change : batch.changes()) {
    DecodeRow(change.row, row);
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i].is_error() || row[i].kind() == Value::Kind::kUnchanged) continue;
      std::string json;
      AppendVerbatimJson(Tables()[change.table].columns[i].type, row[i], Conventions(), json);
      RequireJson(json);
    }
  }
}

// The connector's settings, an empty line, and lines of TOPIC|KEY|VALUE|HEADER|VALUE...
const Target kEvents("events", [](std::string_view input) {
  const std::string_view settings = input.substr(0, input.find("\n\n"));
  DecodeOptions options;
  if (!settings.empty()) options.connectors = {ConnectorProfile::Of(ConnectorSettings::Parse(settings))};
  Decoder decoder(Tables(), options);
  int64_t offset = 0;
  for (const std::string_view line : Split(input.substr(settings.size()), '\n')) {
    const std::vector<std::string_view> parts = Split(line, '|');
    if (parts.size() < 3) continue;
    Record record{.topic = parts[0], .offset = offset++, .timestamp_ms = 1};
    if (!parts[1].empty()) record.key = parts[1];
    if (!parts[2].empty()) record.payload = parts[2];
    for (size_t i = 3; i + 1 < parts.size(); i += 2) record.AddHeader(parts[i], parts[i + 1]);
    Decode(decoder, record);
  }
});

struct OneSchema : SchemaRegistry {
  AvroTexts Fetch(const std::string& /*id*/) override { return texts; }

  AvroTexts texts;
};

// A schema, a line break, and a framed record.
const Target kAvro("avro", [](std::string_view input) {
  const auto registry = std::make_shared<OneSchema>();
  registry->texts = {std::string(input.substr(0, input.find('\n'))),
                     {R"({"type": "record", "name": "io.Source", "fields": [
                          {"name": "connector", "type": "string"}, {"name": "name", "type": "string"},
                          {"name": "schema", "type": "string"}, {"name": "table", "type": "string"},
                          {"name": "sequence", "type": "string"}, {"name": "ts_ms", "type": "long"},
                          {"name": "txId", "type": "long"}, {"name": "lsn", "type": "long"}]})"}};
  Decoder decoder(Tables(), {.registry = registry});
  Decode(decoder, {.topic = "shop.public.kinds", .payload = input.substr(input.find('\n') + 1)});
});

// A document on each line.
const Target kJson("json", [](std::string_view input) {
  static JsonDocument document;
  for (const std::string_view line : Split(input, '\n')) {
    std::string json;
    if (Catch([&] { document.Parse(line).AppendJson(json); }).ok()) RequireJson(json);
  }
});

}  // namespace
}  // namespace viewkeeper::fuzz
