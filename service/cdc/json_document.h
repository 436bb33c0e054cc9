#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "service/cdc/json_node.h"

namespace viewkeeper {

// Checks every byte of a JSON object and indexes its values, converting none. Steady use allocates nothing.
class JsonDocument {
 public:
  JsonDocument();
  ~JsonDocument();

  // The nodes are valid until the next call. Throws a Failure if `text` is not one object within the limits.
  const JsonNode& Parse(std::string_view text);
  // The same for an object whose opening brace, and any number of members, have been cut off.
  const JsonNode& ParseRest(std::string_view text);

  // Where `member` starts in the text given to Parse(). Absent if its name has escapes.
  std::optional<size_t> OffsetOf(const JsonNode& member) const;

 private:
  class Parser;
  const JsonNode& Parse(bool add_brace, std::string_view text);

  std::unique_ptr<Parser> parser_;
};

}  // namespace viewkeeper
