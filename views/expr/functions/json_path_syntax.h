#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "views/expr/functions/regex_syntax.h"

namespace viewkeeper {

// One step of an SQL/JSON path.
struct JsonStep {
  using Chain = std::vector<JsonStep>;  // A value, and then the accessors that are applied to it.

  enum class Kind : uint8_t {
    kRoot,
    kCurrent,
    kLast,
    kLiteral,   // `text` is jsonb.
    kVariable,  // Named by `text`, as kMember is.
    kSign,      // `text` is the operator, as for kArithmetic and kComparison.
    kArithmetic,
    kMember,
    kMembers,
    kElements,
    kSubscripts,  // operands = from, to, from, to, ...; `to` is empty for a single index.
    kFilter,
    kType,
    kSize,
    kDouble,
    kAbs,
    kFloor,
    kCeiling,
    kAnd,  // This and the rest are predicates.
    kOr,
    kNot,
    kIsUnknown,
    kExists,
    kComparison,
    kStartsWith,
    kLikeRegex,  // `text` is the pattern.
  };

  Kind kind = Kind::kRoot;
  std::string text;
  std::vector<Chain> operands;
  RegexFlags flags;

  bool is_predicate() const { return kind >= Kind::kAnd; }
};

struct JsonPath {
  bool lax = true;
  JsonStep::Chain steps;
};

// Throws on a path that is malformed, too large or not supported.
JsonPath ParseJsonPath(std::string_view text);

}  // namespace viewkeeper
