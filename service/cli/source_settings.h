#pragma once

#include <cstdint>

#include "service/cli/common_settings.h"
#include "service/source/root_tree.h"

// The settings of the commands that look at the source database. The functions throw a Failure.
namespace viewkeeper {

namespace setting {
extern const Setting kSource;
extern const Setting kRoot;
}  // namespace setting

int64_t NumberOf(const Settings& settings, const Setting& setting, int64_t least, int64_t most);

struct ChosenTree {
  RootTree tree;
  SourceAddress address;
};

SettingList TreeSettings();
// From the live source if one is given, and else from the schema files. The tables that views read are captured too.
ChosenTree ChooseTree(const Settings& settings);

}  // namespace viewkeeper
