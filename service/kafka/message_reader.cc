#include "service/kafka/message_reader.h"

#include "views/base/bytes.h"

// record = length | attributes | time | offset | key | value | count | (name | value)...
//
// Numbers are signed varints, and each key, name and value follows its size, which is -1 for null.

namespace viewkeeper {
namespace {

constexpr uintptr_t kBytesBeforeKeyMax = 32;

std::optional<std::string_view> BytesAt(const void* start, size_t size) {
  return start != nullptr ? std::optional(std::string_view(static_cast<const char*>(start), size)) : std::nullopt;
}

void AppendNullable(std::optional<std::string_view> bytes, std::string& out) {
  AppendSigned(bytes ? std::ssize(*bytes) : -1, out);
  out.append(bytes.value_or(""));
}

}  // namespace

const Record& MessageReader::Read(std::string_view topic, const rd_kafka_message_t& message,
                                  const rd_kafka_message_t* next) {
  if (!HasSameHeaders(message, next)) ParseHeaders(message);
  record_.topic = topic;
  record_.partition = message.partition;
  record_.offset = message.offset;
  record_.payload = BytesAt(message.payload, message.len);
  record_.key = BytesAt(message.key, message.key_len);
  record_.timestamp_ms = rd_kafka_message_timestamp(&message, nullptr);
  return record_;
}

// Messages point into the batch that they came in. Only what lies between two of them is known to be readable.
bool MessageReader::HasSameHeaders(const rd_kafka_message_t& message, const rd_kafka_message_t* next) const {
  if (encoded_headers_.empty() || message.payload == nullptr || next == nullptr) return false;
  const char* headers = static_cast<const char*>(message.payload) + message.len;
  const uintptr_t headers_end = reinterpret_cast<uintptr_t>(headers) + encoded_headers_.size();
  const auto next_start = reinterpret_cast<uintptr_t>(next->key != nullptr ? next->key : next->payload);
  return next_start > headers_end && next_start - headers_end <= kBytesBeforeKeyMax &&
         std::string_view(headers, encoded_headers_.size()) == encoded_headers_;
}

void MessageReader::ParseHeaders(const rd_kafka_message_t& message) {
  record_ = {};
  encoded_headers_.clear();
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  AppendSigned(static_cast<int64_t>(rd_kafka_header_cnt(headers)), encoded_headers_);
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  for (size_t i = 0; rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; ++i) {
    record_.AddHeader(name, {static_cast<const char*>(value), size});
    AppendNullable(name, encoded_headers_);
    AppendNullable(BytesAt(value, size), encoded_headers_);
  }
}

}  // namespace viewkeeper
