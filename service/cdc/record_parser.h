#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/cdc/avro_reader.h"
#include "service/cdc/json_document.h"
#include "service/cdc/record.h"
#include "service/cdc/schema_block.h"
#include "service/cdc/schema_registry.h"

namespace viewkeeper {

// Turns the bytes of a record's value or key into nodes, whether they are JSON or Avro. Each result is valid until the
// next call, and as long as the record. Faults throw a Failure.
class RecordParser {
 public:
  enum class Part : uint8_t { kKey, kValue };

  struct Contents {
    const JsonNode& payload;       // Without any {"schema": ..., "payload": ...} wrapper.
    SchemaBlock* block = nullptr;  // Null if it has no schema.
  };

  // Without a registry, Avro is refused.
  explicit RecordParser(SchemaRegistry* registry) : registry_(registry) {}

  // JSON must be an object. Requires: the record has that part.
  Contents Parse(const Record& record, Part part);

  // For what any converter may have written. Bytes that are not Avro, a JSON object or a JSON string become a string,
  // or bytes if they are not UTF-8.
  Contents ParseLoosely(const Record& record, Part part);
  // The same for a header.
  const JsonNode& ParseLoosely(std::string_view bytes) { return ParseJsonLoosely(bytes).payload; }

 private:
  // A block is several times the size of its event and seldom changes, so one that has been seen is recognised by its
  // bytes and not parsed again.
  struct KnownBlock {
    std::string prefix;  // The record up to its "payload" member.
    SchemaBlock block;
  };

  struct KnownSchema {
    AvroSchema schema;
    SchemaBlock block;
  };

  std::optional<Contents> ParseAvro(const Record& record, Part part);
  KnownSchema& SchemaOf(std::string_view frame);
  Contents ParseJson(std::string_view bytes);
  Contents ParseJsonLoosely(std::string_view bytes);
  SchemaBlock& Remember(std::string_view prefix, const JsonNode& schema);

  JsonDocument document_;
  std::vector<std::unique_ptr<KnownBlock>> blocks_;  // The latest used first.
  size_t block_bytes_ = 0;
  std::optional<SchemaBlock> unrecognisable_;  // One that does not come before its payload.
  JsonNode raw_;

  SchemaRegistry* registry_;
  std::map<std::string, KnownSchema, std::less<>> schemas_;  // By frame.
  size_t schema_bytes_ = 0;
  AvroReader avro_;
};

}  // namespace viewkeeper
