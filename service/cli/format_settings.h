#pragma once

#include <string>

#include "service/cdc/decoder.h"
#include "service/cli/common_settings.h"
#include "service/metrics/monitor.h"

namespace viewkeeper {

namespace setting {
extern const Setting kConnector;
}  // namespace setting

// --connector, and --registry with its credentials.
SettingList FormatSettings();

// A registry's outages go to the log and to `monitor`, which outlives the result. They are waited out for ever if the
// command is a service that does not end by itself.
DecodeOptions DecodeOptionsOf(const Settings& settings, Monitor& monitor, bool waits_for_ever);

// Throws a Failure that names the file, and shows none of its values.
ConnectorSettings ReadConnectorFile(const std::string& path);

}  // namespace viewkeeper
