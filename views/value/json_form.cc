#include "views/value/json_form.h"

#include <algorithm>
#include <cmath>

#include "views/value/array.h"
#include "views/value/datetime_text.h"
#include "views/value/growth.h"
#include "views/value/json.h"
#include "views/value/numeric.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

class JsonWriter {
 public:
  JsonWriter(bool verbatim, const Conventions& conventions, std::string& out)
      : verbatim_(verbatim), conventions_(conventions), out_(out) {}

  void Write(const Type& type, Value value) {
    if (type.is_array && !value.is_null()) return WriteArray(type, value);
    WriteElement(type, value);
  }

 private:
  void WriteArray(const Type& type, Value array) {
    const size_t start = out_.size();
    out_.push_back('[');
    std::string_view separator;
    for (const Value element : Elements(array)) {
      out_ += std::exchange(separator, verbatim_ ? "," : ", ");
      WriteElement(type, element);
      CheckGrowth(out_.size() - start);  // A number's zeros and a record's names take no room in the array.
    }
    out_.push_back(']');
  }

  // Takes no notice of `type.is_array`.
  void WriteElement(const Type& type, Value value) {
    if (value.is_null()) {
      out_ += "null";
      return;
    }
    switch (type.id) {
      case TypeId::kBool:
        out_ += value.is_true() ? "true" : "false";
        return;
      case TypeId::kInt2:
      case TypeId::kInt4:
      case TypeId::kInt8:
        return AppendInteger(value.as_int(), out_);
      case TypeId::kNumeric:
        return IsFiniteNumeric(value) ? AppendNumeric(value, out_) : AppendJsonString(Text(type, value), out_);
      case TypeId::kFloat4:
      case TypeId::kFloat8:
        if (!std::isfinite(value.as_float())) return AppendJsonString(Text(type, value), out_);
        return WriteDocument(Text(type, value));
      case TypeId::kDate:
      case TypeId::kTimestamp:
      case TypeId::kTimestampTz:
        out_.push_back('"');
        AppendDatetime(type.id, value.as_int(), conventions_.time_zone(), DateStyle::kJson, out_);
        return out_.push_back('"');
      case TypeId::kJson:
        return WriteDocument(value.bytes());
      case TypeId::kJsonb:
        out_ += value.bytes();
        return;
      case TypeId::kRecord:
        return verbatim_ ? WriteJsonRecord(type, value) : WriteJsonbRecord(type, value);
      default:
        return IsTextual(type.id) ? AppendJsonString(value.bytes(), out_) : AppendJsonString(Text(type, value), out_);
    }
  }

  std::string Text(const Type& type, Value value) const {
    std::string text;
    AppendText(type.Element(), value, conventions_, text);
    return text;
  }

  void WriteDocument(std::string_view text) {
    if (!verbatim_) return AppendJsonb(text, out_);
    out_ += text;
  }

  void WriteJsonRecord(const Type& type, Value record) {
    ByteReader reader(record.bytes());
    out_.push_back('{');
    std::string_view separator;
    for (const Field& field : type.detail->fields) {
      AppendJsonString(field.name, out_.append(std::exchange(separator, ",")));
      out_.push_back(':');
      Write(field.type, ReadValue(reader));
    }
    out_.push_back('}');
  }

  void WriteJsonbRecord(const Type& type, Value record) {
    ByteReader reader(record.bytes());
    JsonbObjectWriter object(out_);
    for (const Field& field : type.detail->fields) {
      object.Key(field.name);
      Write(field.type, ReadValue(reader));
    }
    object.Finish();
  }

  bool verbatim_;
  const Conventions& conventions_;
  std::string& out_;
};

}  // namespace

void AppendJson(const Type& type, Value value, const Conventions& conventions, std::string& out) {
  JsonWriter(false, conventions, out).Write(type, value);
}

void AppendVerbatimJson(const Type& type, Value value, const Conventions& conventions, std::string& out) {
  JsonWriter(true, conventions, out).Write(type, value);
}

void AppendJsonRow(std::span<const Field> columns, RowView row, const Conventions& conventions, std::string& out) {
  out.push_back('{');
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i > 0) out.push_back(',');
    AppendJsonString(columns[i].name, out);
    out.push_back(':');
    const size_t start = out.size();
    if (Catch([&] { AppendJson(columns[i].type, row[i], conventions, out); }).ok()) continue;
    // json may hold what jsonb cannot, such as \u0000. The row is still worth reading.
    out.resize(start);
    AppendVerbatimJson(columns[i].type, row[i], conventions, out);
    std::replace_if(out.data() + start, out.data() + out.size(), IsSpace, ' ');
  }
  out.push_back('}');
}

void AppendJsonString(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  out.push_back('"');
  size_t written = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (static_cast<uint8_t>(c) >= ' ' && c != '"' && c != '\\') continue;
    out.append(text.substr(written, i - written)).push_back('\\');
    written = i + 1;
    if (const size_t known = kEscaped.find(c); known != kEscaped.npos) {
      out.push_back(kLetters[known]);
    } else {
      AppendHex(text.substr(i, 1), out.append("u00"));
    }
  }
  out.append(text.substr(written)).push_back('"');
}

}  // namespace viewkeeper
