#include "service/cdc/capture.h"

#include "service/cdc/base64.h"
#include "views/maintain/change.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

[[noreturn]] void ThrowBadMember(std::string_view name, std::string_view expected) {
  Throw(sqlstate::kBadData, "a captured record needs \"{}\" to be {}", name, expected);
}

int64_t ReadCount(const JsonNode& line, std::string_view name, int64_t max) {
  const JsonNode* member = line.Find(name);
  const int64_t count = member != nullptr ? member->integer().value_or(-1) : -1;
  if (count < 0 || count > max) ThrowBadMember(name, fmt::format("a whole number from 0 to {}", max));
  return count;
}

void ReadHeaders(const JsonNode& headers, Record& record) {
  const auto text = [](const JsonNode& value) { return value.is_null() ? std::string_view() : value.text(); };
  if (headers.is_object()) {
    for (const JsonNode& header : headers) record.AddHeader(header.name(), text(header));
    return;
  }
  const JsonNode* name = nullptr;
  bool names_are_strings = true;
  for (const JsonNode& item : headers) {
    if (name != nullptr) record.AddHeader(name->text(), text(item));
    name = name != nullptr ? nullptr : &item;
    if (name != nullptr && !name->is_string()) names_are_strings = false;
  }
  if (!headers.is_array() || name != nullptr || !names_are_strings) {
    ThrowBadMember("headers", "an object, or an array of names and values in turn");
  }
}

// Absent if both members are null or missing.
std::optional<std::string_view> ReadBytes(const JsonNode& line, std::string_view name, std::string_view encoded_name,
                                          Arena& arena) {
  if (const JsonNode* encoded = line.Find(encoded_name); encoded != nullptr && !encoded->is_null()) {
    const auto bytes = encoded->is_string() ? DecodeBase64(encoded->text(), arena) : std::nullopt;
    if (!bytes) ThrowBadMember(encoded_name, "base64 text");
    return bytes;
  }
  const JsonNode* plain = line.Find(name);
  if (plain == nullptr || plain->is_null()) return std::nullopt;
  if (!plain->is_string()) ThrowBadMember(name, "a string or null");
  return plain->text();
}

}  // namespace

Result<Record> CaptureParser::Parse(std::string_view line) {
  Result<Record> record = Catch([&] { return Read(line); });
  if (record.ok()) return record;
  return Error(record.error()).WithHint("a capture has one JSON object a line, as `kcat -C -J` prints it");
}

Record CaptureParser::Read(std::string_view line) {
  if (line.size() > kCaptureLineBytesMax) {
    Throw(sqlstate::kLimitExceeded, "the line is longer than the limit of {} MiB", kCaptureLineBytesMax >> 20);
  }
  Consume(line, "\xef\xbb\xbf");
  arena_.Reset();
  const JsonNode& root = document_.Parse(line);
  const JsonNode* topic = root.Find("topic");
  if (topic == nullptr && root.Find("offset") == nullptr) return {.offset = kNoOffset, .payload = line};
  if (topic == nullptr || !topic->is_string() || topic->text().empty()) ThrowBadMember("topic", "a name");

  Record record{.topic = topic->text(),
                .partition = static_cast<int32_t>(ReadCount(root, "partition", INT32_MAX)),
                .offset = ReadCount(root, "offset", INT64_MAX - 1),
                .payload = ReadBytes(root, "payload", "payload_base64", arena_),
                .key = ReadBytes(root, "key", "key_base64", arena_)};
  if (!record.payload && root.Find("payload") == nullptr && root.Find("payload_base64") == nullptr) {
    ThrowBadMember("payload", "a string or null");
  }
  if (const JsonNode* time = root.Find("ts")) record.timestamp_ms = time->integer().value_or(0);
  if (const JsonNode* headers = root.Find("headers"); headers != nullptr && !headers->is_null()) {
    ReadHeaders(*headers, record);
  }
  return record;
}

}  // namespace viewkeeper
