#include "service/cdc/record_parser.h"

#include <algorithm>

#include "service/cdc/json_token.h"
#include "views/value/binary_text.h"

// Confluent's frame = 0x00 | id (4 bytes, big-endian), or 0x01 | GUID (16 bytes)
//
// It stands before the Avro bytes, or in a header.

namespace viewkeeper {
namespace {

constexpr size_t kBlockBytesMax = size_t{2} << 20;  // Beyond either, all blocks are forgotten.
constexpr size_t kBlocksMax = 512;
constexpr size_t kSchemaBytesMax = size_t{4} << 20;  // Of text. Beyond it, all Avro schemas are forgotten.

std::string_view BytesOf(const Record& record, RecordParser::Part part) {
  const std::string_view bytes = (part == RecordParser::Part::kKey ? record.key : record.payload).value_or("");
  if (bytes.size() > kRecordBytesMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "the record has {} bytes, over the limit of {} MiB", bytes.size(),
                    kRecordBytesMax >> 20)
              .WithHint("leave the large column out with the connector's column.exclude.list"));
  }
  return bytes;
}

// Empty if `bytes` start with none.
std::string_view FrameOf(std::string_view bytes) {
  if (bytes.empty() || static_cast<uint8_t>(bytes[0]) > 1) return {};
  const size_t size = bytes[0] == 0 ? 5 : 17;
  return bytes.size() >= size ? bytes.substr(0, size) : std::string_view();
}

std::string IdOf(std::string_view frame) {
  std::string id;
  if (frame[0] == 1) {
    AppendUuid(Value::Bytes(frame.substr(1)), id);
    return id;
  }
  uint32_t number = 0;
  for (const char byte : frame.substr(1)) number = number << 8 | static_cast<uint8_t>(byte);
  return std::to_string(number);
}

bool IsWrapper(const JsonNode& root) {
  return root.size() == 2 && root.Find("schema") != nullptr && root.Find("payload") != nullptr;
}

}  // namespace

RecordParser::Contents RecordParser::Parse(const Record& record, Part part) {
  const std::string_view bytes = BytesOf(record, part);
  if (!record.headers.empty() || !bytes.starts_with('{')) {
    if (const std::optional<Contents> contents = ParseAvro(record, part)) return *contents;
  }
  return ParseJson(bytes);
}

RecordParser::Contents RecordParser::ParseLoosely(const Record& record, Part part) {
  const std::optional<Contents> contents = ParseAvro(record, part);
  return contents ? *contents : ParseJsonLoosely(BytesOf(record, part));
}

std::optional<RecordParser::Contents> RecordParser::ParseAvro(const Record& record, Part part) {
  std::string_view bytes = BytesOf(record, part);
  const Record::Header* header = record.FindHeader(part == Part::kKey ? "__key_schema_id" : "__value_schema_id");
  const std::string_view frame = FrameOf(header != nullptr ? header->value.value_or("") : bytes);
  if (frame.empty()) {
    if (record.FindHeader("apicurio.value.globalId") == nullptr &&
        record.FindHeader("apicurio.value.contentId") == nullptr) {
      return std::nullopt;
    }
    Throw(MakeError(sqlstate::kNotSupported, "the record looks like Avro in Apicurio's own framing")
              .WithHint("set the converter's apicurio.registry.as-confluent=true and headers.enabled=false"));
  }
  if (header == nullptr) bytes.remove_prefix(frame.size());
  KnownSchema& known = SchemaOf(frame);
  try {
    return Contents{avro_.Read(known.schema, bytes), &known.block};
  } catch (const Failure& failure) {
    Throw(MakeError(failure.error().sqlstate, "the record does not fit Avro schema {}: {}", IdOf(frame),
                    failure.error().message)
              .WithHint("check that --registry names the one that the connector writes to"));
  }
}

RecordParser::KnownSchema& RecordParser::SchemaOf(std::string_view frame) {
  if (const auto known = schemas_.find(frame); known != schemas_.end()) return known->second;
  const std::string id = IdOf(frame);
  if (registry_ == nullptr) {
    Throw(MakeError(sqlstate::kNotSupported, "the record is not JSON: it looks like Avro, with schema {}", id)
              .WithHint("pass --registry with the schema registry's URL, or with a folder of ID.avsc files"));
  }
  const AvroTexts texts = registry_->Fetch(id);
  Result<AvroSchema> schema = Catch([&] { return AvroSchema::Parse(texts); });
  if (!schema.ok()) {
    Throw(MakeError(schema.error().sqlstate, "Avro schema {} cannot be read: {}", id, schema.error().message)
              .WithHint("it must be the Avro schema that the record was written with, and its references at hand"));
  }
  if (schema_bytes_ > kSchemaBytesMax) {
    schemas_.clear();
    schema_bytes_ = 0;
  }
  schema_bytes_ += schema->text_bytes();
  SchemaBlock block(schema->DescribeRow());
  return schemas_.emplace(frame, KnownSchema{std::move(*schema), std::move(block)}).first->second;
}

RecordParser::Contents RecordParser::ParseJson(std::string_view bytes) {
  const auto known = std::ranges::find_if(blocks_, [&](const auto& one) { return bytes.starts_with(one->prefix); });
  if (known != blocks_.end()) {
    std::rotate(blocks_.begin(), known, known + 1);
    const JsonNode& rest = document_.ParseRest(bytes.substr(blocks_[0]->prefix.size()));
    if (rest.size() == 1 && rest.begin()->name() == "payload") return {*rest.begin(), &blocks_[0]->block};
  }

  const JsonNode& root = document_.Parse(bytes);
  if (!IsWrapper(root)) return {root};
  const JsonNode* payload = root.Find("payload");
  const JsonNode* schema = root.Find("schema");
  if (schema->is_null()) return {*payload};
  const std::optional<size_t> prefix_size = document_.OffsetOf(*payload);
  if (schema < payload && prefix_size) return {*payload, &Remember(bytes.substr(0, *prefix_size), *schema)};
  return {*payload, &unrecognisable_.emplace(SchemaBlock::FromJson(*schema))};
}

RecordParser::Contents RecordParser::ParseJsonLoosely(std::string_view bytes) {
  // A wrapper that cannot be read must not pass for the text within it.
  if (bytes.starts_with(R"({"schema":)")) return ParseJson(bytes);
  if (bytes.starts_with('{') || bytes.starts_with('"')) {
    const Result<const JsonNode*> root =
        Catch([&] { return &document_.ParseRest(std::string(R"("":)").append(bytes).append("}")); });
    if (root.ok() && (*root)->size() == 1) return {*(*root)->begin()};
  }
  raw_ = JsonNode::Scalar(IsUtf8(bytes) ? JsonNode::Kind::kString : JsonNode::Kind::kBytes, bytes);
  return {raw_};
}

SchemaBlock& RecordParser::Remember(std::string_view prefix, const JsonNode& schema) {
  if (block_bytes_ + prefix.size() > kBlockBytesMax || blocks_.size() == kBlocksMax) {
    blocks_.clear();
    block_bytes_ = 0;
  }
  block_bytes_ += prefix.size();
  blocks_.insert(blocks_.begin(),
                 std::make_unique<KnownBlock>(KnownBlock{std::string(prefix), SchemaBlock::FromJson(schema)}));
  return blocks_[0]->block;
}

}  // namespace viewkeeper
