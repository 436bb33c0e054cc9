#pragma once

#include <string>
#include <string_view>

namespace viewkeeper {

// Differs between two ICU libraries whose keys for the collation may differ. Requires: it is an ICU collation.
std::string CollationVersion(std::string_view collation);

}  // namespace viewkeeper
