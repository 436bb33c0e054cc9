#pragma once

#include <vector>

#include "service/cdc/json_document.h"
#include "service/cdc/wire_form.h"

namespace viewkeeper {

// Whether Debezium sent `node` in place of an unchanged TOAST value of `type`.
bool IsToastPlaceholder(const JsonNode& node, const Type& type);

// Converts the JSON that Kafka Connect writes for each wire form.
class ValueReader {
 public:
  // The value is valid until Reset(), and as long as `node`. Throws a Failure, which may quote the whole value, if it
  // does not fit. `element` is the column's type, or that of its elements.
  // Requires: `form` can be read as the column's type.
  Value Read(const JsonNode& node, WireForm form, const Type& element);

  void Reset() { arena_.Reset(); }

 private:
  Value ReadScalar(const JsonNode& node, WireForm form, const Type& type);
  std::string_view ReadBytes(const JsonNode* node);

  Conventions conventions_;  // No wire form depends on the source's.
  Arena arena_;
  std::vector<Value> elements_;
};

}  // namespace viewkeeper
