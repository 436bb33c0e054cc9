#pragma once

#include "service/cli/command.h"

namespace viewkeeper {

Command CheckCommand();
Command RunCommand();
Command ReplayCommand();
Command DumpCommand();
Command DemoCommand();

}  // namespace viewkeeper
