#pragma once

#include "service/cdc/event.h"
#include "service/cdc/member_index.h"
#include "service/cdc/record.h"

namespace viewkeeper {

// Reads the records that a connector writes when no transform reshapes them.
class EnvelopeReader {
 public:
  enum class Outcome : uint8_t { kChange, kControl, kNeither };

  EnvelopeReader();

  // Throws a Failure if `payload` is an event, but a malformed one. Requires: it is an object.
  Outcome Read(const JsonNode& payload, const Record& record, SourceEvent& event);

 private:
  MemberIndex envelope_;
  MemberIndex source_;
  MemberIndex transaction_;
};

// Whether it is a heartbeat-topic record, a notification or a signal. These have no mark that a row could not have.
bool LooksLikeControlRecord(const JsonNode& payload);

// Throws a Failure that says what the record looks like.
[[noreturn]] void ThrowNoEvent(const JsonNode& payload, const Record& record);

}  // namespace viewkeeper
