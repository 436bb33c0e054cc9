#include "service/cdc/avro_schema.h"

#include <algorithm>
#include <array>
#include <map>

#include "service/cdc/json_document.h"
#include "service/cdc/json_layout.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Kind = AvroType::Kind;

constexpr int kTypeDepthMax = 64;  // Through references too.

struct KindNames {
  std::string_view avro;
  std::string_view connect;
};

// In the order of Kind.
constexpr std::array<KindNames, 14> kKindNames = {{{"null", "null"},
                                                   {"boolean", "boolean"},
                                                   {"int", "int32"},
                                                   {"long", "int64"},
                                                   {"float", "float"},
                                                   {"double", "double"},
                                                   {"bytes", "bytes"},
                                                   {"string", "string"},
                                                   {"record", "struct"},
                                                   {"enum", "string"},
                                                   {"fixed", "bytes"},
                                                   {"array", "array"},
                                                   {"map", "map"},
                                                   {"[]", "union"}}};

// For a schema that has no connect.name.
constexpr KindNames kLogicalNames[] = {
    {"decimal", "org.apache.kafka.connect.data.Decimal"},
    {"uuid", "io.debezium.data.Uuid"},
    {"date", "io.debezium.time.Date"},
    {"time-millis", "io.debezium.time.Time"},
    {"time-micros", "io.debezium.time.MicroTime"},
    {"timestamp-millis", "io.debezium.time.Timestamp"},
    {"timestamp-micros", "io.debezium.time.MicroTimestamp"},
    {"local-timestamp-millis", "io.debezium.time.Timestamp"},
    {"local-timestamp-micros", "io.debezium.time.MicroTimestamp"},
};

const JsonNode& Require(const JsonNode& node, std::string_view name) {
  const JsonNode* member = node.Find(name);
  if (member == nullptr) Throw(sqlstate::kBadData, "a type or a field has no \"{}\"", name);
  return *member;
}

std::string FullName(std::string_view name, std::string_view space) {
  return space.empty() || name.find('.') != std::string_view::npos ? std::string(name)
                                                                   : fmt::format("{}.{}", space, name);
}

std::string DeclaredName(const JsonNode& node, std::string_view enclosing_space) {
  const JsonNode* space = node.Find("namespace");
  return FullName(node.TextOf("name"), space != nullptr && space->is_string() ? space->text() : enclosing_space);
}

// The other branch of a union with null.
const AvroType& WithoutNull(const AvroType& type) {
  if (type.kind != Kind::kUnion || type.members.size() != 2) return type;
  if (type.members[0].type->kind == Kind::kNull) return *type.members[1].type;
  return type.members[1].type->kind == Kind::kNull ? *type.members[0].type : type;
}

// A schema may be any JSON value, and a document only an object.
const JsonNode& ParseValue(std::string_view text, JsonDocument& document) {
  Consume(text, "\xef\xbb\xbf");
  const JsonNode& root = document.ParseRest(fmt::format("\"\":{}}}", text));
  if (root.size() != 1) Throw(sqlstate::kBadData, "text follows its end");
  return *root.begin();
}

}  // namespace

class AvroSchema::Parser {
 public:
  Parser(AvroSchema& schema, const AvroTexts& texts) : schema_(schema) {
    JsonDocument document;
    for (const std::string& text : texts.references) unread_[DeclaredName(ParseValue(text, document), "")] = text;
  }

  const AvroType* ReadText(std::string_view text, int depth) {
    schema_.text_bytes_ += text.size();
    if (schema_.text_bytes_ > kAvroTextBytesMax) {
      Throw(sqlstate::kLimitExceeded, "it is larger than the limit of {} MiB", kAvroTextBytesMax >> 20);
    }
    JsonDocument document;
    return Read(ParseValue(text, document), "", depth);
  }

 private:
  const AvroType* Read(const JsonNode& node, std::string_view space, int depth) {
    if (depth > kTypeDepthMax) {
      Throw(sqlstate::kLimitExceeded, "its types are nested deeper than the limit of {} levels", kTypeDepthMax);
    }
    if (node.is_array()) {
      AvroType& type = schema_.types_.emplace_back(AvroType{Kind::kUnion});
      for (const JsonNode& branch : node) {
        if (branch.is_array()) Throw(sqlstate::kBadData, "a union holds a union");
        type.members.push_back({.type = Read(branch, space, depth + 1)});
      }
      return &type;
    }
    const JsonNode& word = node.is_object() ? Require(node, "type") : node;
    if (word.is_container()) return Read(word, space, depth + 1);
    if (!word.is_string()) Throw(sqlstate::kBadData, "{} is not a type", word.Excerpt());
    const auto kind =
        static_cast<Kind>(std::ranges::find(kKindNames, word.text(), &KindNames::avro) - kKindNames.begin());
    if (kind >= (node.is_object() ? Kind::kUnion : Kind::kRecord)) return Resolve(word, space, depth);
    AvroType& type = schema_.types_.emplace_back(AvroType{kind});
    if (kind == Kind::kArray || kind == Kind::kMap) {
      type.members.push_back({.type = Read(Require(node, kind == Kind::kMap ? "values" : "items"), space, depth + 1)});
    } else if (kind >= Kind::kRecord) {
      ReadNamed(node, space, depth, type);
    }
    ReadLogicalType(node, type);
    return &type;
  }

  void ReadNamed(const JsonNode& node, std::string_view enclosing_space, int depth, AvroType& type) {
    const std::string name = DeclaredName(node, enclosing_space);
    named_[name] = &type;
    if (type.kind == Kind::kFixed) {
      const int64_t size = Require(node, "size").integer().value_or(-1);
      if (size < 0) Throw(sqlstate::kBadData, "a fixed type has no proper size");
      type.size = size;
    } else if (type.kind == Kind::kEnum) {
      for (const JsonNode& symbol : Require(node, "symbols")) type.members.push_back({std::string(symbol.text())});
    } else {
      const std::string space = name.substr(0, name.find('.') == std::string::npos ? 0 : name.rfind('.'));
      type.logical_name = name;
      for (const JsonNode& field : Require(node, "fields")) {
        const AvroType* field_type = Read(Require(field, "type"), space, depth + 1);
        type.members.push_back({std::string(Require(field, "name").text()), field_type});
        type.layout = ExtendLayout(type.layout, type.members.back().name);
      }
    }
  }

  static void ReadLogicalType(const JsonNode& node, AvroType& type) {
    const auto* logical = std::ranges::find(kLogicalNames, node.TextOf("logicalType"), &KindNames::avro);
    if (logical != std::end(kLogicalNames)) type.logical_name = logical->connect;
    if (node.Find("connect.name") != nullptr && type.kind != Kind::kEnum)
      type.logical_name = node.TextOf("connect.name");
    const JsonNode* parameters = node.Find("connect.parameters");
    type.scale = parameters != nullptr ? parameters->TextOf("scale") : "";
    if (type.scale.empty()) type.scale = node.TextOf("scale");
    if (type.scale.empty() && logical != std::end(kLogicalNames)) type.scale = "0";
  }

  const AvroType* Resolve(const JsonNode& word, std::string_view space, int depth) {
    for (const std::string& name : {FullName(word.text(), space), std::string(word.text())}) {
      if (const auto known = named_.find(name); known != named_.end()) return known->second;
      if (const auto reference = unread_.extract(name)) return ReadText(reference.mapped(), depth + 1);
    }
    Throw(sqlstate::kBadData, "the type {} is not defined", word.Excerpt());
  }

  AvroSchema& schema_;
  std::map<std::string, const AvroType*> named_;
  std::map<std::string, std::string_view> unread_;
};

AvroSchema AvroSchema::Parse(const AvroTexts& texts) {
  AvroSchema schema;
  schema.root_ = Parser(schema, texts).ReadText(texts.schema, 0);
  return schema;
}

std::vector<SentColumn> AvroSchema::DescribeRow() const {
  const AvroType* row = &WithoutNull(*root_);
  if (row->kind != Kind::kRecord) return {};
  const auto after = std::ranges::find(row->members, "after", &AvroType::Member::name);
  if (after != row->members.end() && WithoutNull(*after->type).kind == Kind::kRecord) row = &WithoutNull(*after->type);
  std::vector<SentColumn> columns;
  for (const AvroType::Member& field : row->members) {
    const AvroType& type = WithoutNull(*field.type);
    const AvroType& element = type.kind == Kind::kArray ? WithoutNull(*type.members[0].type) : type;
    columns.push_back(SentColumn::Of(field.name, kKindNames[static_cast<size_t>(element.kind)].connect,
                                     element.logical_name, element.scale, type.kind == Kind::kArray));
  }
  return columns;
}

}  // namespace viewkeeper
