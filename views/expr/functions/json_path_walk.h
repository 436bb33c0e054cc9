#pragma once

#include <optional>
#include <vector>

#include "views/expr/evaluate.h"
#include "views/expr/functions/json_path_syntax.h"
#include "views/value/json.h"

namespace viewkeeper {

// A path applied to a document.
struct JsonPathQuery {
  // Empty if an error was suppressed.
  std::optional<bool> Exists() const;
  // They lie in the arguments or the context's arena. Those before a suppressed error count.
  std::vector<JsonView> Items() const;

  const JsonPath& path;
  JsonView target;
  JsonView variables;
  bool silent = false;  // Suppresses the errors that come from the document's shape or numbers.
  EvalContext& context;
};

}  // namespace viewkeeper
