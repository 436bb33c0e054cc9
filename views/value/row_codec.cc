#include "views/value/row_codec.h"

#include <bit>
#include <cstring>

namespace viewkeeper {
namespace {

static_assert(std::endian::native == std::endian::little, "floats are stored as they lie in memory");

size_t SizeBound(Value value) { return 1 + 2 * kVarintBytesMax + value.byte_count(); }

char* WriteValue(Value value, char* out) {
  *out++ = static_cast<char>(value.kind());
  switch (value.kind()) {
    case Value::Kind::kInt:
      return WriteVarint(ZigZag(value.as_int()), out);
    case Value::Kind::kFloat: {
      const double number = value.as_float();
      std::memcpy(out, &number, sizeof number);
      return out + sizeof number;
    }
    case Value::Kind::kDecimal:
      return WriteVarint(value.scale(), WriteVarint(ZigZag(value.unscaled()), out));
    case Value::Kind::kBytes:
    case Value::Kind::kError:
      out = WriteVarint(value.bytes().size(), out);
      return out + value.bytes().copy(out, value.bytes().size());
    case Value::Kind::kNull:
    case Value::Kind::kUnchanged:
      break;
  }
  return out;
}

}  // namespace

void AppendValue(Value value, std::string& out) { AppendRow({&value, 1}, out); }

void AppendRow(RowView row, std::string& out) {
  const size_t start = out.size();
  size_t bound = 0;
  for (const Value& value : row) bound += SizeBound(value);
  out.resize(start + bound);
  char* next = out.data() + start;
  for (const Value& value : row) next = WriteValue(value, next);
  out.erase(static_cast<size_t>(next - out.data()));
}

Value ReadRareValue(uint8_t tag, ByteReader& reader) {
  switch (static_cast<Value::Kind>(tag)) {
    case Value::Kind::kFloat: {
      double number = 0;
      std::memcpy(&number, reader.Take(sizeof number).data(), sizeof number);
      return Value::Float(number);
    }
    case Value::Kind::kError:
      return Value::FailedFromBytes(reader.Sized());
    case Value::Kind::kUnchanged:
      return Value::Unchanged();
    default:
      Throw(sqlstate::kCorruption, "a stored value has the unknown tag {}", tag);
  }
}

void DecodeRow(std::string_view bytes, std::vector<Value>& row) {
  row.clear();
  for (ByteReader reader(bytes); !reader.done();) row.push_back(ReadValue(reader));
}

}  // namespace viewkeeper
