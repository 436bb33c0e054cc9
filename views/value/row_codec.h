#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/bytes.h"
#include "views/value/value.h"

namespace viewkeeper {

// A row is its values one after another, so it decodes without knowing their types. Identical rows have equal bytes.
//
//   0x00                                   NULL
//   0x01 | zigzag varint                   kInt
//   0x02 | 8 bytes, little-endian          kFloat
//   0x03 | zigzag varint | varint scale    kDecimal
//   0x04 | varint size | bytes             kBytes
//   0x05 | varint size | bytes             kError
//   0x06                                   kUnchanged

void AppendValue(Value value, std::string& out);
void AppendRow(RowView row, std::string& out);

Value ReadRareValue(uint8_t tag, ByteReader& reader);

// The value points into the reader's bytes. Throws a corruption Failure on bytes that are no value.
inline Value ReadValue(ByteReader& reader) {
  const uint8_t tag = reader.Byte();
  switch (static_cast<Value::Kind>(tag)) {
    case Value::Kind::kNull:
      return {};
    case Value::Kind::kInt:
      return Value::Int(reader.Signed());
    case Value::Kind::kDecimal: {
      const int64_t unscaled = reader.Signed();
      return Value::Decimal(unscaled, static_cast<uint32_t>(reader.Varint()));
    }
    case Value::Kind::kBytes:
      return Value::Bytes(reader.Sized());
    default:
      return ReadRareValue(tag, reader);
  }
}

// Replaces the contents of `row`.
void DecodeRow(std::string_view bytes, std::vector<Value>& row);

}  // namespace viewkeeper
