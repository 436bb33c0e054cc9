#include "service/ingest/record_source.h"

#include <xxhash.h>

namespace viewkeeper {

uint64_t HashRecord(const Record& record) {
  const std::string_view payload = record.payload.value_or("");
  return XXH3_64bits(payload.data(), payload.size()) | 1;
}

}  // namespace viewkeeper
