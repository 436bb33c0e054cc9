#include "service/cli/commands.h"

#include "service/cli/program.h"

namespace viewkeeper {

std::vector<Command> AllCommands() {
  std::vector<Command> commands = {
      CheckCommand(),            //
      RunCommand(),              //
      ReplayCommand(),           //
      DumpCommand(),             //
      DemoCommand(),             //
      SourceSqlCommand(),        //
      SourceConnectorCommand(),  //
      SourceDoctorCommand(),     //
      BootstrapCommand(),        //
      VerifyCommand(),           //
      WhyCommand(),              //
      BackupCommand(),           //
      RestoreCommand(),          //
      SkippedCommand(),          //
      CompletionCommand(),       //
      ManualCommand(),           //
  };
  for (Command& command : commands) {
    command.settings.insert(command.settings.end(), {&setting::kConfig, &setting::kLogLevel});
  }
  return commands;
}

}  // namespace viewkeeper
