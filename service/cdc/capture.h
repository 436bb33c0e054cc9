#pragma once

#include <string_view>

#include "service/cdc/json_document.h"
#include "service/cdc/record.h"
#include "views/base/arena.h"
#include "views/base/error.h"

namespace viewkeeper {

// Leaves room for a record of kRecordBytesMax to be escaped once more.
inline constexpr size_t kCaptureLineBytesMax = 3 * kRecordBytesMax;

// Reads the lines of a capture: what `kcat -J` prints, or bare Debezium events. One thread at a time.
class CaptureParser {
 public:
  // The record is valid until the next call, and as long as `line`. A bare event gets no topic and kNoOffset.
  // A blank line is an error, and an error has no place: the caller knows the file and the line.
  Result<Record> Parse(std::string_view line);

 private:
  Record Read(std::string_view line);

  JsonDocument document_;
  Arena arena_;
};

}  // namespace viewkeeper
