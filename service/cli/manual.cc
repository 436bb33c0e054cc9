#include <absl/strings/str_replace.h>

#include <map>

#include "service/cli/commands.h"
#include "service/cli/files.h"
#include "service/cli/program.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kHead = R"(.TH VIEWKEEPER 1 "" "{0}" "User Commands"
.ad l
.SH NAME
viewkeeper \- keep PostgreSQL materialized views on local disk
.SH SYNOPSIS
.B viewkeeper
.I COMMAND
.RI [ FLAGS "] [" ARGUMENTS ]
.br
.B viewkeeper
.RI [ COMMAND ]
.B \-\-help
.br
.B viewkeeper \-\-version
.SH DESCRIPTION
{1}
.PP
{2}
.SH COMMANDS
)";

constexpr std::string_view kTail = R"(.SH SIGNALS
.TP
.BR SIGTERM ", " SIGINT
Commit, and exit with status 0.
.TP
.B SIGHUP
Makes
.B run
read the schema files again.
.SH FILES
.TP
.I /etc/viewkeeper/viewkeeper.toml
The settings that the systemd unit passes with
.BR \-\-config .
.TP
.I share/doc/viewkeeper/
Under the installation's prefix: the whole manual, example schemas and deployment files.
.SH SEE ALSO
.BR psql (1),
.BR kcat (1)
)";

// Text that roff prints as it is, so that it can be pasted into a shell.
std::string Roff(std::string_view text) {
  return "\\&" + absl::StrReplaceAll(
                     std::string(text),
                     {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"^", "\\(ha"}, {"\n", "\n\\&"}});
}

std::string RoffFlag(const Setting& setting) { return fmt::format("\\%\\fB\\-\\-{}\\fR", Roff(setting.name)); }

std::string RoffCommand(const Command& command) {
  std::string text = fmt::format(".SS {}\n{}.\n", Roff(command.name), Roff(command.summary));
  if (const Command::Arguments& arguments = command.arguments; !arguments.name.empty()) {
    text += fmt::format(".TP\n\\fI{}\\fR{}\n{}{}\n", Roff(arguments.name), arguments.most > 1 ? "..." : "",
                        arguments.least == 0 ? "Optional: " : "", Roff(arguments.help));
  }
  text += ".PP\nFlags:\n";
  for (const Setting* setting : command.settings) text += RoffFlag(*setting) + "\n";
  return text + fmt::format(".PP\n.EX\n{}\n.EE\n", Roff(command.examples));
}

void PrintManual(const Invocation& /*invocation*/) {
  std::string text = fmt::format(kHead, ProgramVersion(), Roff(kProgramSummary), Roff(kProgramNotes));
  std::map<std::string_view, const Setting*> settings;
  for (const Command& command : AllCommands()) {
    text += RoffCommand(command);
    for (const Setting* setting : command.settings) settings.emplace(setting->name, setting);
  }
  text += ".SH FLAGS\n";
  for (const auto& [name, setting] : settings) {
    text += fmt::format(".TP\n{} \\fI{}\\fR\n{}\n.br\nVariable: {}\n", RoffFlag(*setting), Roff(setting->value_name),
                        Roff(HelpOf(*setting)), setting->VariableName());
  }
  Print(text.append(kTail));
}

}  // namespace

Command ManualCommand() {
  return {.name = "manual",
          .summary = "Print the man page",
          .examples = "  viewkeeper manual | man -l -",
          .run = PrintManual};
}

}  // namespace viewkeeper
