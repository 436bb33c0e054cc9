#pragma once

#include "service/cli/command.h"

namespace viewkeeper {

Command CheckCommand();
Command RunCommand();
Command ReplayCommand();
Command DumpCommand();
Command DemoCommand();
Command SourceSqlCommand();
Command SourceConnectorCommand();
Command SourceDoctorCommand();
Command BootstrapCommand();
Command VerifyCommand();
Command WhyCommand();
Command BackupCommand();
Command RestoreCommand();
Command SkippedCommand();
Command CompletionCommand();
Command ManualCommand();

}  // namespace viewkeeper
