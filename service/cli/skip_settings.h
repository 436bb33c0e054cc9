#pragma once

#include "service/cli/settings.h"
#include "service/ingest/skipping.h"

namespace viewkeeper {

namespace setting {
extern const Setting kSkipRecord;
}  // namespace setting

// Throws a Failure.
SkipOptions SkipOptionsOf(const Settings& settings);

}  // namespace viewkeeper
