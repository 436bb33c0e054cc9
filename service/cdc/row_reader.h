#pragma once

#include <span>
#include <string>
#include <vector>

#include "service/cdc/json_document.h"
#include "service/cdc/value_reader.h"
#include "views/plan/table_layout.h"

namespace viewkeeper {

// A column as a schema block describes it.
struct SentColumn {
  std::string name;
  WireForm form;
  std::string description;  // Its type in the block's words.
};

// Reads the stored columns of one table from the `before` or `after` of its events. Each row has a value for every
// column of the layout. Faults throw a Failure that names the table and the column.
class RowReader {
 public:
  // `layout` outlives the reader. A column that is not in `sent` is read in its default form.
  RowReader(const TableLayout& layout, std::span<const SentColumn> sent);

  // A snapshot has no TOAST placeholders: there, the same text is a row's real value.
  void ReadRow(const JsonNode& image, bool in_snapshot, ValueReader& values, std::vector<Value>& row) const;
  // Leaves the other columns NULL, since Debezium may have made them up.
  void ReadKey(const JsonNode& image, ValueReader& values, std::vector<Value>& row) const;
  // Whether the `before` of an update shows another key than `row` has.
  bool HasOtherKey(const JsonNode& before, RowView row, ValueReader& values) const;

 private:
  struct Column {
    const Field* field;
    Type element;
    WireForm form;
    bool is_key;
    std::string absence;  // The bytes of the error that stands for a value which the event lacks.
  };

  Value Convert(const Column& column, const JsonNode& node, ValueReader& values) const;
  Value ConvertKey(const Column& column, const JsonNode* node, ValueReader& values) const;
  std::string Name(const Column& column) const;

  const TableLayout* layout_;
  std::vector<Column> columns_;
};

}  // namespace viewkeeper
