#pragma once

#include <string_view>

#include "service/cdc/avro_schema.h"
#include "service/cdc/json_node.h"
#include "views/base/arena.h"

namespace viewkeeper {

// Reads Avro's binary encoding into nodes: a record or a map becomes an object, an enum a string, and a union its
// branch. Work and memory are bounded by kRecordValuesMax and kRecordDepthMax, whatever counts the bytes claim.
class AvroReader {
 public:
  // The nodes are valid until the next call, and as long as both arguments. Throws a Failure unless `bytes` are exactly
  // one value of the schema.
  const JsonNode& Read(const AvroSchema& schema, std::string_view bytes);

 private:
  Arena arena_;
};

}  // namespace viewkeeper
