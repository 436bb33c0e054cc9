#include "service/cdc/row_reader.h"

#include <algorithm>
#include <charconv>

#include "views/value/key_codec.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

constexpr int64_t kDescriptionCharactersMax = 80;

std::string MisfitHint(const Type& type, WireForm form) {
  constexpr std::string_view kCheck = "check that the schema file declares the column as the source has it";
  const std::string_view setting = ModeSettingOf(type);
  if (type.id == TypeId::kEnum) return "if the source has a new label, add it to the type in the schema file";
  if (setting.empty()) return std::string(kCheck);
  if (form.is_assumed && type.id == TypeId::kTimestamp) {
    return "declare MySQL's DATETIME as timestamp(0), and DATETIME(n) as timestamp(n); or pass --connector, if it sets "
           "time.precision.mode";
  }
  return fmt::format("{}, and pass the connector's settings with --connector, which tell its {}", kCheck, setting);
}

// What field.name.adjustment.mode=avro makes of a column's name.
std::string AvroName(std::string_view name) {
  std::string adjusted = !name.empty() && IsDigit(name[0]) ? "_" : "";
  for (const char c : name) {
    if (!IsContinuation(c)) adjusted += IsLetter(c) || IsDigit(c) ? c : '_';
  }
  return adjusted;
}

const SentColumn* FindSent(std::span<const SentColumn> sent, const std::string& name, WireDialect dialect) {
  auto found = std::ranges::find(sent, name, &SentColumn::name);
  if (found == sent.end()) found = std::ranges::find(sent, AvroName(name), &SentColumn::name);
  if (found == sent.end() && dialect.is_mysql) {
    found = std::ranges::find(sent, AsciiLower(name), [](const SentColumn& it) { return AsciiLower(it.name); });
  }
  return found != sent.end() ? &*found : nullptr;
}

}  // namespace

SentColumn SentColumn::Of(std::string_view name, std::string_view connect_type, std::string_view logical_name,
                          std::string_view scale, bool is_array) {
  const std::string_view description = logical_name.empty() ? connect_type : logical_name;
  SentColumn column{.name = std::string(name),
                    .form = WireForm::Named(connect_type, logical_name),
                    .description = std::string(FirstCharacters(description, kDescriptionCharactersMax))};
  if (column.form.encoding == WireForm::Encoding::kDecimal) {
    const auto [end, fault] = std::from_chars(scale.begin(), scale.end(), column.form.scale);
    if (fault != std::errc() || end != scale.end()) {
      column.form = {};
      column.description += " without a scale";
    }
  }
  column.form.is_array = is_array;
  if (is_array) column.description += "[]";
  return column;
}

RowReader::RowReader(const TableLayout& layout, std::span<const SentColumn> sent, WireDialect dialect)
    : layout_(&layout), dialect_(dialect) {
  Arena arena;
  std::vector<std::string> names;
  for (const Field& field : layout.columns) {
    const bool is_key = std::ranges::count(layout.key, columns_.size()) > 0;
    Column& column =
        columns_.emplace_back(Column{&field, field.type.Element(), WireForm::For(field.type, dialect), is_key});
    const Error absence = MakeError(sqlstate::kWrongState, "{}: the row's last event did not carry it", Name(column));
    column.absence = Value::Failed(absence, arena).bytes();

    const SentColumn* described = FindSent(sent, field.name, dialect);
    names.push_back(described != nullptr ? described->name : field.name);
    if (described == nullptr) continue;
    const std::optional<WireForm> form = described->form.ReadAs(field.type, dialect);
    if (!form) {
      Throw(MakeError(sqlstate::kNotSupported, "{}: the record's schema gives it as {}, which cannot be read as {}",
                      Name(column), described->description, field.type.Name())
                .WithHint("declare the column in the schema file as the source has it; docs/events.md maps the types"));
    }
    column.form = *form;
  }
  index_ = MemberIndex(std::move(names), dialect.is_mysql);
}

inline Value RowReader::Convert(const Column& column, const JsonNode& node, ValueReader& values) const {
  try {
    return values.Read(node, column.form, column.element);
  } catch (const Failure& failure) {
    ThrowBadValue(column, node, failure.error());
  }
}

void RowReader::ReadRow(const JsonNode& image, bool may_have_placeholders, ValueReader& values,
                        std::vector<Value>& row) {
  row.resize(columns_.size());
  const MemberIndex::Members members = index_.In(image);
  const Placeholder& placeholder = dialect_.modes->placeholder;
  for (size_t i = 0; i < row.size(); ++i) {
    const Column& column = columns_[i];
    const JsonNode* node = members[i];
    if (node == nullptr) {
      row[i] = Value::FailedFromBytes(column.absence);
    } else if ((node->text().size() >= placeholder.text.size() || node->is_array()) && may_have_placeholders &&
               IsToastPlaceholder(*node, column.field->type, placeholder)) {
      row[i] = Value::Unchanged();
    } else {
      row[i] = Convert(column, *node, values);
      if (!row[i].is_null()) continue;
    }
    if (column.is_key) ThrowNoKey(column);
  }
}

void RowReader::ReadKey(const JsonNode& image, ValueReader& values, std::vector<Value>& row) {
  row.assign(columns_.size(), Value());
  const MemberIndex::Members members = index_.In(image);
  for (const uint32_t key : layout_->key) {
    if (members.Value(key) == nullptr) ThrowNoKey(columns_[key]);
    row[key] = Convert(columns_[key], *members[key], values);
  }
}

bool RowReader::HasOtherKey(const JsonNode& before, RowView row, ValueReader& values) {
  const MemberIndex::Members members = index_.In(before);
  return std::ranges::any_of(layout_->key, [&](uint32_t key) {
    const Column& column = columns_[key];
    if (members.Value(key) == nullptr) return false;
    const Value old = Convert(column, *members[key], values);
    return !old.IdenticalTo(row[key]) && Compare(column.field->type, old, row[key]) != 0;
  });
}

bool RowReader::HasEveryColumn(const JsonNode& image) {
  const MemberIndex::Members members = index_.In(image);
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (members[i] == nullptr) return false;
  }
  return true;
}

void RowReader::ThrowBadValue(const Column& column, const JsonNode& node, const Error& cause) const {
  // Any message but a limit's may hold the whole value.
  if (cause.sqlstate.starts_with("54")) Throw(cause.sqlstate, "{}: {}", Name(column), cause.message);
  const Type& type = column.field->type;
  Throw(MakeError(sqlstate::kBadData, "{}: {} does not fit the type {}, which is sent as {}{}", Name(column),
                  node.Excerpt(), type.Name(), type.is_array ? "an array, each element " : "", column.form.Describe())
            .WithHint(MisfitHint(type, column.form)));
}

void RowReader::ThrowNoKey(const Column& column) const {
  Throw(
      MakeError(sqlstate::kBadData, "{}: the event lacks this key column", Name(column))
          .WithHint("the table's replica identity must cover its key, and the connector must not exclude the column"));
}

std::string RowReader::Name(const Column& column) const {
  return fmt::format("table {}, column {}", layout_->QualifiedName(), column.field->name);
}

}  // namespace viewkeeper
