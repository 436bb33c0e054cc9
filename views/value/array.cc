#include "views/value/array.h"

#include "views/value/text.h"

namespace viewkeeper {

Value MakeArray(RowView elements, Arena& arena) {
  size_t payload = 0;
  for (const Value& element : elements) payload += element.has_bytes() ? element.bytes().size() : 0;
  CheckValueSize(payload);
  std::string bytes;
  AppendRow(elements, bytes);
  return MakeBytes(bytes, arena);
}

std::vector<Value> ReadArray(Value array) {
  std::vector<Value> elements;
  DecodeRow(array.bytes(), elements);
  return elements;
}

}  // namespace viewkeeper
