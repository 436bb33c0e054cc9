#include "views/store/sqlite/mirror_column.h"

#include <cmath>

#include "views/base/check.h"
#include "views/value/datetime.h"
#include "views/value/float.h"
#include "views/value/json_form.h"
#include "views/value/numeric.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

using Form = MirrorColumn::Form;

constexpr int kRealDigits = 15;
constexpr int kIntegerDigits = 18;

bool FitsInteger(const Type& numeric) {
  return numeric.precision > 0 && numeric.scale <= 0 && numeric.precision - numeric.scale <= kIntegerDigits;
}

bool NeedsTwin(const Type& type) {
  return type.Is(TypeId::kNumeric) && !FitsInteger(type) && (type.precision < 0 || type.precision > kRealDigits);
}

Form FormOf(const Type& type) {
  if (type.is_array) return Form::kJson;
  switch (type.id) {
    case TypeId::kBool:
    case TypeId::kInt2:
    case TypeId::kInt4:
    case TypeId::kInt8:
      return Form::kInteger;
    case TypeId::kFloat4:
      return Form::kRealFromFloat4;
    case TypeId::kFloat8:
      return Form::kReal;
    case TypeId::kNumeric:
      return FitsInteger(type) ? Form::kIntegerFromText : Form::kRealFromNumeric;
    case TypeId::kBytea:
      return Form::kBlob;
    case TypeId::kText:
    case TypeId::kVarchar:
      return Form::kStoredText;
    case TypeId::kRecord:
      return Form::kJson;
    case TypeId::kTime:
      return Form::kTime;
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return Form::kTimestamp;
    default:
      return Form::kPrintedText;
  }
}

void AppendFixedClock(int64_t micros, std::string& out) {
  AppendInteger(micros / kMicrosPerHour, out, 2);
  AppendInteger(micros / kMicrosPerMinute % 60, out += ':', 2);
  AppendInteger(micros / kMicrosPerSecond % 60, out += ':', 2);
  AppendInteger(micros % kMicrosPerSecond, out += '.', 6);
}

// Fixed in width, so that text order is time order. Years that do not have four digits are as PostgreSQL prints them.
void AppendFixedTimestamp(const Type& type, Value value, std::string& out) {
  const CivilDate date = IsFiniteTime(value.as_int()) ? SplitDate(TimestampToDate(value.as_int())) : CivilDate{0};
  if (date.year < 1 || date.year > 9999) return AppendText(type, value, Conventions(), out);
  AppendInteger(date.year, out, 4);
  AppendInteger(date.month, out += '-', 2);
  AppendInteger(date.day, out += '-', 2);
  AppendFixedClock(FloorModulo(value.as_int(), kMicrosPerDay), out += 'T');
  if (type.id == TypeId::kTimestampTz) out += 'Z';
}

// SQLite would store NaN as NULL. As text it also sorts where PostgreSQL puts it, above every number.
void BindReal(double number, SqliteStatement& statement, int parameter) {
  std::isnan(number) ? statement.BindText(parameter, "NaN") : statement.BindReal(parameter, number);
}

}  // namespace

std::string_view MirrorColumn::SqlType() const {
  if (form == Form::kInteger || form == Form::kIntegerFromText) return "INTEGER";
  if (form == Form::kReal || form == Form::kRealFromFloat4 || form == Form::kRealFromNumeric) return "REAL";
  return form == Form::kBlob ? "BLOB" : "TEXT";
}

void MirrorColumn::Bind(Value value, const Conventions& conventions, SqliteStatement& statement, int parameter,
                        std::string& buffer) const {
  if (value.is_null()) return statement.BindNull(parameter);
  CHECK(!value.is_error() && value.kind() != Value::Kind::kUnchanged, "column {} of a view row has no value", name);
  buffer.clear();
  switch (form) {
    case Form::kInteger:
      return statement.BindInteger(parameter, value.as_int());
    case Form::kReal:
      return BindReal(value.as_float(), statement, parameter);
    case Form::kBlob:
      return statement.BindBlob(parameter, value.bytes());
    case Form::kStoredText:
      return statement.BindText(parameter, value.bytes());
    case Form::kRealFromFloat4:
      AppendText(type, value, conventions, buffer);
      return BindReal(ParseFloat<double>(buffer), statement, parameter);
    case Form::kRealFromNumeric:
      return BindReal(NumericToDouble(value), statement, parameter);
    case Form::kIntegerFromText:  // The column's affinity converts it, exactly, and leaves NaN as text.
    case Form::kPrintedText:
      AppendText(type, value, conventions, buffer);
      break;
    case Form::kJson:
      AppendJson(type, value, conventions, buffer);
      break;
    case Form::kTime:
      AppendFixedClock(value.as_int(), buffer);
      break;
    case Form::kTimestamp:
      AppendFixedTimestamp(type, value, buffer);
      break;
  }
  statement.BindText(parameter, buffer);
}

std::vector<MirrorColumn> MirrorColumnsOf(std::span<const Field> fields) {
  std::vector<MirrorColumn> columns;
  for (uint32_t i = 0; i < fields.size(); ++i) {
    columns.push_back({.name = fields[i].name, .source = i, .type = fields[i].type, .form = FormOf(fields[i].type)});
  }
  for (uint32_t i = 0; i < fields.size(); ++i) {
    if (!NeedsTwin(fields[i].type)) continue;
    columns.push_back({.name = fields[i].name + "_exact",
                       .source = i,
                       .type = fields[i].type,
                       .form = Form::kPrintedText,
                       .is_twin = true});
  }
  return columns;
}

}  // namespace viewkeeper
