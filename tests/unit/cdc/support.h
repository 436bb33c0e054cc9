#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "service/cdc/decoder.h"
#include "views/value/row_codec.h"
#include "views/value/text_form.h"

namespace viewkeeper {

inline std::string Replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  const size_t found = text.find(old_part);
  EXPECT_NE(found, std::string::npos) << old_part;
  return text.replace(found, old_part.size(), new_part);
}

// A change of public.items.
inline std::string Event(const std::string& op, const std::string& before, const std::string& after) {
  return R"({"before":)" + before + R"(,"after":)" + after +
         R"(,"source":{"connector":"postgresql","name":"shop","ts_ms":5,"snapshot":"false",)"
         R"("sequence":"[\"100\",\"120\"]","ts_us":5001,"schema":"public","table":"items","txId":7,"lsn":120},)"
         R"("transaction":null,"op":")" +
         op + R"(","ts_ms":6,"ts_us":6002,"ts_ns":6002003})";
}

// A schema block that describes column `c` by the members in `column`.
inline std::string Block(const std::string& column) {
  return R"({"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"type":"int32","field":"id"},)"
         R"({"field":"c",)" +
         column + "}]}]}";
}

inline std::string Wrapped(const std::string& block, const std::string& payload) {
  return R"({"schema":)" + block + R"(,"payload":)" + payload + "}";
}

// A change of shop.items, which stands for public.items.
inline std::string AsMysql(const std::string& event) {
  return Replaced(Replaced(event, "postgresql", "mysql"), R"("schema":"public")",
                  R"("db":"shop","server_id":1,"file":"binlog.000002","pos":4)");
}

// For the connector "shop".
inline DecodeOptions WithConnector(const std::string& settings) {
  return {.connectors = {ConnectorProfile::Of(ConnectorSettings::Parse("topic.prefix=shop\n" + settings))}};
}

inline testing::AssertionResult Holds(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << part << "\" is not in: " << text;
}

inline TableLayout Items(const Type& type) {
  return {.schema = "public",
          .name = "items",
          .columns = {{"id", Type::Of(TypeId::kInt8)}, {"c", type}},
          .key = {0},
          .group = {0}};
}

class Decoding {
 public:
  explicit Decoding(std::vector<TableLayout> tables, DecodeOptions options = {})
      : tables_(std::move(tables)), options_(std::move(options)) {}

  // The changes, as "insert 1|text", or the error.
  std::string Run(std::string_view payload) {
    batch.Clear();
    record.payload = payload;
    const Result<Decoded> result = decoder.Decode(record, batch);
    if (!result.ok()) {
      EXPECT_TRUE(batch.changes().empty() && batch.origins().empty());
      return result.error().ToString();
    }
    decoded = *result;
    std::string text;
    for (const ChangeBatch::Change& change : batch.changes()) text += (text.empty() ? "" : ", ") + Describe(change);
    return text;
  }

  const ChangeHeader& header() const { return batch.changes().front().header; }

 private:
  std::string Describe(const ChangeBatch::Change& change) const {
    constexpr const char* kOps[] = {"insert", "update", "delete", "truncate", "snapshot", "incremental"};
    std::string text = kOps[static_cast<size_t>(change.header.op)];
    if (change.table == ChangeBatch::kNoTable) return text + " elsewhere";
    if (change.header.changes_key) text += "*";
    // A small key's last byte is the number.
    if (change.header.op == ChangeHeader::Op::kDelete) return text + " " + std::to_string(change.key.back());
    std::vector<Value> row;
    DecodeRow(change.row, row);
    for (size_t i = 0; i < row.size(); ++i) {
      text += i == 0 ? " " : "|";
      if (row[i].is_null() || row[i].kind() == Value::Kind::kUnchanged) {
        text += row[i].is_null() ? "NULL" : "UNCHANGED";
      } else if (row[i].is_error()) {
        text += row[i].error().message;
      } else {
        AppendText(tables_[change.table].columns[i].type, row[i], Conventions(), text);
      }
    }
    return text;
  }

  std::vector<TableLayout> tables_;
  DecodeOptions options_;

 public:
  Record record{.topic = "shop.items", .partition = 2, .offset = 9, .has_headers = true, .run_id = "run"};
  Decoder decoder{tables_, options_};
  ChangeBatch batch{tables_};
  Decoded decoded;
};

}  // namespace viewkeeper
