#pragma once

#include <string>

#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

struct SortOrder {
  bool descending = false;
  bool nulls_first = false;

  friend bool operator==(const SortOrder&, const SortOrder&) = default;
};

// Appends bytes that compare, bytewise, as PostgreSQL orders the values, and are equal where it calls them equal.
// No key is a prefix of another, so keys can be joined into composite ones, and none starts with 0xff. The integer
// types share one short form whose last byte is the number's lowest; so do text and varchar. json, which has no order,
// gets that of its text. Keys are never decoded. Requires: `value` is neither an error nor a placeholder.
void AppendKey(const Type& type, Value value, std::string& out, SortOrder order = {});

// Negative, zero or positive, in the order of the values' keys. Requires: neither is NULL.
int Compare(const Type& type, Value left, Value right);

}  // namespace viewkeeper
