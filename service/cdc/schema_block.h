#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/cdc/json_document.h"
#include "service/cdc/row_reader.h"

namespace viewkeeper {

// What the `schema` of a record says about the columns of its rows.
class SchemaBlock {
 public:
  explicit SchemaBlock(const JsonNode& schema);

  // Throws a Failure if the block describes no row, or a stored column in a form that is not read.
  const RowReader& ReaderFor(const TableLayout& layout);

 private:
  std::vector<SentColumn> columns_;
  std::map<const TableLayout*, RowReader> readers_;
};

// Parses records and takes off their {"schema": ..., "payload": ...} wrapper, if any. A block is several times the size
// of its event and seldom changes, so one that has been seen is recognised by its bytes and not parsed again.
class Unwrapper {
 public:
  struct Contents {
    const JsonNode& payload;
    SchemaBlock* block = nullptr;
  };

  // The result is valid until the next call. Throws a Failure.
  Contents Unwrap(std::string_view record);

 private:
  struct Known {
    std::string prefix;  // The record up to its "payload" member.
    SchemaBlock block;
  };

  SchemaBlock& Remember(std::string_view prefix, const JsonNode& schema);

  JsonDocument document_;
  std::vector<std::unique_ptr<Known>> known_;  // The latest used first.
  size_t known_bytes_ = 0;
  std::optional<SchemaBlock> unrecognisable_;  // One that does not come before its payload.
};

}  // namespace viewkeeper
