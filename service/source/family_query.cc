#include "service/source/family_query.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "service/source/drift.h"
#include "views/base/big_endian.h"
#include "views/plan/plan.h"
#include "views/value/binary_form.h"
#include "views/value/row_codec.h"
#include "views/value/text_form.h"

// place = the group's values as text, in the row codec

namespace viewkeeper {
namespace {

// These cost both sides far less in PostgreSQL's binary form. The rest travel as text.
bool TravelsInBinary(const Type& type) {
  using enum TypeId;
  for (const TypeId id :
       {kBool, kInt2, kInt4, kInt8, kFloat4, kFloat8, kNumeric, kBytea, kDate, kTime, kTimestamp, kTimestampTz}) {
    if (type.Is(id)) return true;
  }
  return false;
}

Value ReadField(const Type& type, std::string_view bytes, const Conventions& conventions, Arena& arena) {
  if (type.Is(TypeId::kText) || type.Is(TypeId::kVarchar)) return Value::Bytes(bytes);
  return TravelsInBinary(type) ? ParseBinary(type, bytes, arena) : ParseText(type, bytes, conventions, arena);
}

const std::vector<uint32_t>& OrderOf(const TableLayout& table) { return table.group.empty() ? table.key : table.group; }

}  // namespace

std::vector<FamilyQuery> FamilyQuery::AllOf(const Schema& schema) {
  std::map<SpaceId, std::vector<uint32_t>> by_space;
  for (uint32_t table = 0; table < schema.tables().size(); ++table) {
    by_space[schema.plan().relations[table].space].push_back(table);
  }
  std::vector<FamilyQuery> families;
  families.reserve(by_space.size());
  for (auto& [space, tables] : by_space) families.push_back({schema, std::move(tables)});
  std::ranges::stable_sort(families, {}, [](const FamilyQuery& family) { return family.tables_.size(); });
  return families;
}

FamilyQuery::FamilyQuery(Schema schema, std::vector<uint32_t> tables)
    : schema_(std::move(schema)), tables_(std::move(tables)) {
  for (const uint32_t table : tables_) {
    std::vector<size_t>& taken = slots_.emplace_back();
    for (const Field& column : schema_.tables()[table].columns) {
      const std::string type = TravelsInBinary(column.type) ? column.type.WithoutModifiers().Name() : "text";
      size_t slot = 0;
      while (slot < slot_types_.size() && (slot_types_[slot] != type || std::ranges::count(taken, slot) > 0)) ++slot;
      if (slot == slot_types_.size()) slot_types_.push_back(type);
      taken.push_back(slot);
    }
  }
}

std::string FamilyQuery::BranchSql(size_t member) const {
  const TableLayout& table = schema_.tables()[tables_[member]];
  Names outputs(slot_types_.size(), "NULL");
  for (size_t i = 0; i < table.columns.size(); ++i) outputs[slots_[member][i]] = QuoteName(table.columns[i].name);
  for (size_t slot = 0; slot < outputs.size(); ++slot) {
    // One collation, or tables that differ in theirs could not share a column.
    outputs[slot] += "::" + slot_types_[slot] + (slot_types_[slot] == "text" ? " COLLATE \"C\"" : "");
  }
  // Rising ids within a large group keep the store's writes close together.
  const Field& id = table.columns[table.key.back()];
  return fmt::format("SELECT {}::int2, {}, {}::int8, {} FROM {}", member, absl::StrJoin(outputs, ", "),
                     id.type.IsInteger() ? QuoteName(id.name) : "NULL", ColumnList(ColumnNames(table, OrderOf(table))),
                     NameOf(table).Quoted());
}

std::string FamilyQuery::Sql(std::string_view place) const {
  Names branches;
  for (size_t member = 0; member < tables_.size(); ++member) branches.push_back(BranchSql(member));
  Names outputs = {"member"};
  for (size_t slot = 0; slot < slot_types_.size(); ++slot) outputs.push_back(fmt::format("slot{}", slot));
  Names group(OrderOf(schema_.tables()[tables_[0]]).size());
  for (size_t i = 0; i < group.size(); ++i) group[i] = fmt::format("group{}", i);

  std::vector<Value> start;
  DecodeRow(place, start);
  Names literals;
  for (const Value value : start) literals.push_back(value.is_null() ? "NULL" : QuoteLiteral(value.bytes()));
  // A NULL compares with nothing. To load a row twice does no harm.
  const std::string condition =
      start.empty() ? "true"
                    : fmt::format("(({}) >= ({})) IS NOT FALSE", ColumnList(group), absl::StrJoin(literals, ", "));
  return fmt::format("SELECT {0} FROM ({1}) u ({0}, id, {2}) WHERE {3} ORDER BY {2}, id", ColumnList(outputs),
                     absl::StrJoin(branches, " UNION ALL "), ColumnList(group), condition);
}

uint32_t FamilyQuery::Read(Postgres::BinaryRow fields, Arena& arena, std::vector<Value>& row) const {
  const auto member = static_cast<size_t>(ReadBigEndian(fields[0].value_or("")));
  const std::vector<Field>& columns = schema_.tables()[tables_[member]].columns;
  const Conventions& conventions = schema_.catalog().conventions;
  row.resize(columns.size());
  for (size_t i = 0; i < row.size(); ++i) {
    const auto& field = fields[1 + slots_[member][i]];
    row[i] = field ? ReadField(columns[i].type, *field, conventions, arena) : Value();
  }
  return tables_[member];
}

std::string FamilyQuery::PlaceOf(uint32_t table, RowView row) const {
  const TableLayout& layout = schema_.tables()[table];
  std::string place;
  for (const uint32_t column : OrderOf(layout)) {
    std::string text;
    if (!row[column].is_null())
      AppendText(layout.columns[column].type, row[column], schema_.catalog().conventions, text);
    AppendValue(row[column].is_null() ? Value() : Value::Bytes(text), place);
  }
  return place;
}

}  // namespace viewkeeper
