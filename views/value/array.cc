#include "views/value/array.h"

#include "views/value/growth.h"
#include "views/value/text.h"

namespace viewkeeper {

Value MakeArray(RowView elements, Arena& arena) {
  size_t payload = 0;
  for (const Value& element : elements) payload += element.byte_count();
  CheckGrowth(payload);
  std::string bytes;
  AppendRow(elements, bytes);
  return MakeBytes(bytes, arena);
}

std::vector<Value> ReadArray(Value array) {
  std::vector<Value> elements;
  for (const Value element : Elements(array)) {
    elements.push_back(element);
    if (elements.size() == elements.capacity()) ArenaLimit::Check(elements.size() * sizeof(Value));
  }
  return elements;
}

}  // namespace viewkeeper
