#pragma once

#include "service/cdc/json_node.h"
#include "service/cdc/wire_form.h"
#include "views/value/value.h"

namespace viewkeeper {

// A date, time, timestamp or interval of exactly `type`, which is no array. Throws a Failure rather than round.
Value ReadTimeValue(const JsonNode& node, WireForm form, const Type& type, Arena& arena);

}  // namespace viewkeeper
