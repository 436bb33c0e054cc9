#pragma once

#include <span>
#include <string>
#include <string_view>

#include "views/value/conventions.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// The value that to_jsonb() gives, as JSON text on one line. NULL is `null`.
void AppendJson(const Type& type, Value value, const Conventions& conventions, std::string& out);

// The value that to_json() gives, which keeps json as it was written and a record's fields in their order.
void AppendVerbatimJson(const Type& type, Value value, const Conventions& conventions, std::string& out);

// An object with a member for each column, in their order.
void AppendJsonRow(std::span<const Field> columns, RowView row, const Conventions& conventions, std::string& out);

// Quoted and escaped.
void AppendJsonString(std::string_view text, std::string& out);

}  // namespace viewkeeper
