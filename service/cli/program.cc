#include "service/cli/program.h"

namespace viewkeeper {

std::string_view ProgramVersion() { return "viewkeeper " VIEWKEEPER_VERSION; }

std::string HelpOf(const Setting& setting) {
  if (setting.default_value.empty()) return std::string(setting.help);
  return fmt::format("{} (default: {})", setting.help, setting.default_value);
}

}  // namespace viewkeeper
