#pragma once

#include <span>
#include <string>
#include <vector>

#include "views/store/sqlite/connection.h"
#include "views/store/store.h"

namespace viewkeeper {

// One column of a view's SQLite table, and how a value is written there.
struct MirrorColumn {
  enum class Form : uint8_t {
    kInteger,
    kReal,
    kRealFromFloat4,  // By way of its text, so that 0.1 stays 0.1.
    kRealFromNumeric,
    kIntegerFromText,
    kBlob,
    kStoredText,
    kPrintedText,
    kJson,
    kTime,
    kTimestamp,
  };

  std::string name;
  uint32_t source = 0;  // Its position in the view's rows.
  Type type;
  Form form = Form::kInteger;
  bool is_twin = false;  // The NAME_exact of a decimal.

  std::string_view SqlType() const;

  // `buffer` holds the bound text, so it must stay as it is until the statement has run.
  void Bind(Value value, const Conventions& conventions, SqliteStatement& statement, int parameter,
            std::string& buffer) const;
};

// The view's columns in their order, then the twins.
std::vector<MirrorColumn> MirrorColumnsOf(std::span<const Field> fields);

}  // namespace viewkeeper
