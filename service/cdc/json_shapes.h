#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "service/cdc/json_node.h"

namespace viewkeeper {

// A connector writes a few shapes over and over: the same brackets, names and spaces around other scalars. Once the
// parser has accepted one document of a shape, another needs only its bytes compared and its scalars checked, which
// takes a third of the time. What does not match is left to the parser, so nothing is refused here.
class JsonShapes {
 public:
  static constexpr size_t kPaddingBytes = 32;

  JsonShapes();
  ~JsonShapes();

  // Null unless `text` is valid JSON of a known shape. The nodes are valid until the next call, and as long as `text`
  // and `scratch`. Requires: kPaddingBytes zeros follow `text`, and `scratch` is as large as both.
  const JsonNode* Match(std::string_view text, char* scratch);

  // Requires: Match() has just failed with the same arguments, and `root` is the parsed `text`.
  void Learn(std::string_view text, char* scratch, const JsonNode& root);

 private:
  struct Step;
  struct Shape;
  class Learner;

  std::vector<std::unique_ptr<Shape>> shapes_;  // The first starts the search.
  Step* missed_ = nullptr;                      // The last that Match() tried.
  size_t bytes_ = 0;
  size_t misses_when_full_ = 0;
};

}  // namespace viewkeeper
