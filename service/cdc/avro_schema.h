#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "service/cdc/row_reader.h"

namespace viewkeeper {

inline constexpr size_t kAvroTextBytesMax = size_t{4} << 20;  // Of a schema with all that it refers to.
inline constexpr size_t kAvroReferencesMax = 256;

struct AvroTexts {
  std::string schema;
  std::vector<std::string> references;  // Schemas of named types that it may use, in any order.
};

struct AvroType {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kRecord,
    kEnum,
    kFixed,
    kArray,
    kMap,
    kUnion,
  };

  struct Member {
    std::string name;                // Of a field or a symbol.
    const AvroType* type = nullptr;  // Of a field, a branch, or the items.
  };

  Kind kind = Kind::kNull;
  std::vector<Member> members;
  uint64_t layout = 0;       // Of a record, as JsonNode has it.
  size_t size = 0;           // Of a fixed.
  std::string logical_name;  // As Kafka Connect has it.
  std::string scale;
};

// A writer's schema.
class AvroSchema {
 public:
  // Throws a Failure.
  static AvroSchema Parse(const AvroTexts& texts);

  AvroSchema(AvroSchema&&) = default;

  const AvroType& root() const { return *root_; }
  size_t text_bytes() const { return text_bytes_; }
  // The fields of an event's `after`, or else of the root.
  std::vector<SentColumn> DescribeRow() const;

 private:
  class Parser;
  AvroSchema() = default;

  std::deque<AvroType> types_;
  const AvroType* root_ = nullptr;
  size_t text_bytes_ = 0;
};

}  // namespace viewkeeper
