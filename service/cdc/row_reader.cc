#include "service/cdc/row_reader.h"

#include <algorithm>

#include "views/value/key_codec.h"

namespace viewkeeper {
namespace {

std::string MisfitHint(const Type& type) {
  const std::string_view setting = ModeSettingOf(type);
  if (type.id == TypeId::kEnum) return "if the source has a new label, add it to the type in the schema file";
  if (setting.empty()) return "check that the schema file declares the column as the source has it";
  return fmt::format(
      "check that the schema file declares the column as the source has it, and that the connector's "
      "{} is left at its default",
      setting);
}

// Finds members by name, each at once if they are asked for in the order that they have.
class MemberFinder {
 public:
  explicit MemberFinder(const JsonNode& object) : object_(object), next_(object.begin()) {}

  const JsonNode* Find(std::string_view name) {
    for (JsonNode::Iterator member = next_; member != object_.end(); ++member) {
      if ((*member).name() != name) continue;
      next_ = member;
      ++next_;
      return &*member;
    }
    return object_.Find(name);
  }

 private:
  const JsonNode& object_;
  JsonNode::Iterator next_;
};

}  // namespace

RowReader::RowReader(const TableLayout& layout, std::span<const SentColumn> sent) : layout_(&layout) {
  Arena arena;
  for (const Field& field : layout.columns) {
    const bool is_key = std::ranges::count(layout.key, columns_.size()) > 0;
    Column& column =
        columns_.emplace_back(Column{&field, field.type.Element(), WireForm::DefaultFor(field.type), is_key});
    const Error absence = MakeError(sqlstate::kWrongState, "{}: the row's last event did not carry it", Name(column));
    column.absence = Value::Failed(absence, arena).bytes();

    const auto described = std::ranges::find(sent, field.name, &SentColumn::name);
    if (described == sent.end()) continue;
    if (!described->form.CanBeReadAs(field.type)) {
      Throw(MakeError(sqlstate::kNotSupported, "{}: the schema block gives it as {}, which cannot be read as {}",
                      Name(column), described->description, field.type.Name())
                .WithHint(MisfitHint(field.type)));
    }
    column.form = described->form;
  }
}

void RowReader::ReadRow(const JsonNode& image, bool in_snapshot, ValueReader& values, std::vector<Value>& row) const {
  row.resize(columns_.size());
  MemberFinder members(image);
  Value* value = row.data();
  for (const Column& column : columns_) {
    const JsonNode* node = members.Find(column.field->name);
    const bool is_placeholder = node != nullptr && !in_snapshot && IsToastPlaceholder(*node, column.field->type);
    if (column.is_key) {
      *value++ = ConvertKey(column, is_placeholder ? nullptr : node, values);
    } else if (node == nullptr) {
      *value++ = Value::FailedFromBytes(column.absence);
    } else {
      *value++ = is_placeholder ? Value::Unchanged() : Convert(column, *node, values);
    }
  }
}

void RowReader::ReadKey(const JsonNode& image, ValueReader& values, std::vector<Value>& row) const {
  row.assign(columns_.size(), Value());
  for (const uint32_t key : layout_->key) {
    row[key] = ConvertKey(columns_[key], image.Find(columns_[key].field->name), values);
  }
}

bool RowReader::HasOtherKey(const JsonNode& before, RowView row, ValueReader& values) const {
  return std::ranges::any_of(layout_->key, [&](uint32_t key) {
    const Column& column = columns_[key];
    const JsonNode* node = before.Find(column.field->name);
    if (node == nullptr || node->is_null()) return false;
    const Value old = Convert(column, *node, values);
    return !old.IdenticalTo(row[key]) && Compare(column.field->type, old, row[key]) != 0;
  });
}

Value RowReader::Convert(const Column& column, const JsonNode& node, ValueReader& values) const {
  try {
    return values.Read(node, column.form, column.element);
  } catch (const Failure&) {  // Its message may hold the whole value.
    const Type& type = column.field->type;
    Throw(MakeError(sqlstate::kBadData, "{}: {} does not fit the type {}, which is sent as {}{}", Name(column),
                    node.Excerpt(), type.Name(), type.is_array ? "an array, each element " : "", column.form.Describe())
              .WithHint(MisfitHint(type)));
  }
}

Value RowReader::ConvertKey(const Column& column, const JsonNode* node, ValueReader& values) const {
  if (node == nullptr || node->is_null()) {
    Throw(MakeError(sqlstate::kBadData, "{}: the event lacks this key column", Name(column))
              .WithHint(
                  "the table's replica identity must cover its key, and the connector must not exclude the column"));
  }
  return Convert(column, *node, values);
}

std::string RowReader::Name(const Column& column) const {
  return fmt::format("table {}, column {}", layout_->QualifiedName(), column.field->name);
}

}  // namespace viewkeeper
