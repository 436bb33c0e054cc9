#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/cli/settings.h"

namespace viewkeeper {

struct Invocation {
  Settings settings;
  std::vector<std::string> arguments;
};

// A command has a file of its own, and an entry in commands.cc. The settings that it names become its flags.
struct Command {
  struct Arguments {
    std::string_view name;  // Empty if the command takes none.
    std::string_view help;
    size_t least = 0;
    size_t most = 0;
  };

  std::string_view name;  // One word, or a group's word and its own: "source sql".
  std::string_view summary;
  std::string_view examples;
  std::vector<const Setting*> settings;
  Arguments arguments;
  bool is_service = false;  // Its log lines carry the time.
  // Fails by throwing a Failure, which makes the exit status 1, or 2 with kUsageError.
  void (*run)(const Invocation&) = nullptr;
};

// In the order of the help.
std::vector<Command> AllCommands();

// Parses the command line, runs the command, reports its failure, and returns the exit status.
int RunCommandLine(int argc, const char* const* argv, const char* const* environment);

}  // namespace viewkeeper
