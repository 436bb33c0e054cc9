#pragma once

#include "service/access/access.h"
#include "service/cli/common_settings.h"

namespace viewkeeper {

SettingList AccessSettings();

// Each secret comes from the file that its setting names, or else from its variable. Throws a Failure.
Access AccessOf(const Settings& settings);

// From the file that the setting names, or else from its variable without "_FILE". Throws a Failure.
std::optional<Secret> ReadSecret(const Settings& settings, const Setting& file);

// The HTTP token alone, which a replica also shows to its peers.
const Setting& TokenSetting();
std::optional<Secret> TokenOf(const Settings& settings);

}  // namespace viewkeeper
