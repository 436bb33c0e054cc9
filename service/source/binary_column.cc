#include "service/source/binary_column.h"

#include "service/source/sql_text.h"
#include "views/value/binary_form.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

bool TravelsInBinary(const Type& type) {
  using enum TypeId;
  for (const TypeId id :
       {kBool, kInt2, kInt4, kInt8, kFloat4, kFloat8, kNumeric, kBytea, kDate, kTime, kTimestamp, kTimestampTz}) {
    if (type.Is(id)) return true;
  }
  return false;
}

}  // namespace

std::string BinaryColumnSql(const Field& column) {
  return QuoteName(column.name) +
         "::" + (TravelsInBinary(column.type) ? column.type.WithoutModifiers().Name() : "text");
}

Value ReadBinaryColumn(const Type& type, std::string_view bytes, const Conventions& conventions, Arena& arena) {
  if (type.Is(TypeId::kText) || type.Is(TypeId::kVarchar)) return Value::Bytes(bytes);
  return TravelsInBinary(type) ? ParseBinary(type, bytes, arena) : ParseText(type, bytes, conventions, arena);
}

}  // namespace viewkeeper
