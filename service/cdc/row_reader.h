#pragma once

#include <span>
#include <string>
#include <vector>

#include "service/cdc/member_index.h"
#include "service/cdc/value_reader.h"
#include "views/plan/table_layout.h"

namespace viewkeeper {

// A column as a schema block or an Avro schema describes it.
struct SentColumn {
  // From Kafka Connect's words for the type, or for an array's elements. `scale` matters only for a decimal.
  static SentColumn Of(std::string_view name, std::string_view connect_type, std::string_view logical_name,
                       std::string_view scale, bool is_array);

  std::string name;
  WireForm form;
  std::string description;
};

// Reads the stored columns of one table from the rows of its events, which are objects. Each row has a value for every
// column of the layout. Faults throw a Failure that names the table and the column.
class RowReader {
 public:
  // `layout` and the dialect's modes outlive the reader. A column that is not in `sent` is read as they say.
  RowReader(const TableLayout& layout, std::span<const SentColumn> sent, WireDialect dialect);

  bool IsFor(const TableLayout& layout, WireDialect dialect) const { return layout_ == &layout && dialect_ == dialect; }

  // A snapshot has no TOAST placeholders: there, the same text is a row's real value.
  void ReadRow(const JsonNode& image, bool may_have_placeholders, ValueReader& values, std::vector<Value>& row);
  // Leaves the other columns NULL, since Debezium may have made them up.
  void ReadKey(const JsonNode& image, ValueReader& values, std::vector<Value>& row);
  // Whether the `before` of an update shows another key than `row` has.
  bool HasOtherKey(const JsonNode& before, RowView row, ValueReader& values);
  bool HasEveryColumn(const JsonNode& image);

 private:
  struct Column {
    const Field* field;
    Type element;
    WireForm form;
    bool is_key;
    std::string absence;  // The bytes of the error that stands for a value which the event lacks.
  };

  Value Convert(const Column& column, const JsonNode& node, ValueReader& values) const;
  [[noreturn]] void ThrowBadValue(const Column& column, const JsonNode& node, const Error& cause) const;
  [[noreturn]] void ThrowNoKey(const Column& column) const;
  std::string Name(const Column& column) const;

  const TableLayout* layout_;
  WireDialect dialect_;
  std::vector<Column> columns_;
  MemberIndex index_{{}};
};

}  // namespace viewkeeper
