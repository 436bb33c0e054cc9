#pragma once

#include <vector>

#include "service/cdc/json_node.h"
#include "service/cdc/row_reader.h"

namespace viewkeeper {

// What a record's schema says about the columns of its rows. A default one says nothing.
class SchemaBlock {
 public:
  SchemaBlock() = default;
  explicit SchemaBlock(std::vector<SentColumn> columns) : columns_(std::move(columns)), must_describe_row_(true) {}
  // From the `schema` that Kafka Connect's JSON converter writes for an event, a flattened row or a key.
  static SchemaBlock FromJson(const JsonNode& schema);

  // The reader is valid until the next call. Throws a Failure if the block describes no row, or a stored column in a
  // form that is not read.
  RowReader& ReaderFor(const TableLayout& layout, WireDialect dialect) {
    for (RowReader& reader : readers_) {
      if (reader.IsFor(layout, dialect)) return reader;
    }
    return AddReader(layout, dialect);
  }

 private:
  RowReader& AddReader(const TableLayout& layout, WireDialect dialect);

  std::vector<SentColumn> columns_;
  bool must_describe_row_ = false;
  std::vector<RowReader> readers_;
};

}  // namespace viewkeeper
