#include "service/cli/commands.h"

namespace viewkeeper {

std::vector<Command> AllCommands() {
  return {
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
  };
}

}  // namespace viewkeeper
