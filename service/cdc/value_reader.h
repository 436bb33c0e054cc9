#pragma once

#include <vector>

#include "service/cdc/json_node.h"
#include "service/cdc/wire_form.h"
#include "views/value/conventions.h"
#include "views/value/value.h"

namespace viewkeeper {

// Whether Debezium sent `node` in place of an unchanged TOAST value of `type`.
bool IsToastPlaceholder(const JsonNode& node, const Type& type, const Placeholder& placeholder);

// Converts what Kafka Connect writes for each wire form.
class ValueReader {
 public:
  // The value is valid until Reset(), and as long as `node`. Throws a Failure, which may quote the whole value, if it
  // does not fit; it is never rounded. `element` is the column's type, or that of its elements.
  // Requires: `form` can be read as the column's type.
  Value Read(const JsonNode& node, const WireForm& form, const Type& element) {
    if (node.is_null()) return {};
    return form.is_array ? ReadArray(node, form, element) : ReadScalar(node, form, element);
  }

  void Reset() { arena_.Reset(); }

 private:
  Value ReadArray(const JsonNode& node, WireForm form, const Type& element);
  Value ReadScalar(const JsonNode& node, WireForm form, const Type& type);
  Value ReadDecimal(const JsonNode& node, WireForm form, const Type& type);
  std::string_view ReadBytes(const JsonNode* node);

  Conventions conventions_;  // No wire form depends on the source's.
  Arena arena_;
  std::vector<Value> elements_;
};

}  // namespace viewkeeper
