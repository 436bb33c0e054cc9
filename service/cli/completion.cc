#include <absl/strings/ascii.h>

#include <map>

#include "service/cli/commands.h"
#include "service/cli/files.h"

namespace viewkeeper {
namespace {

// A path is the command so far, as in "viewkeeper source". One that is whole offers its flags, and
// leaves values and arguments to the shell's completion of file names.
struct Shell {
  std::string_view name;
  std::string_view head;
  std::string_view branch;  // Takes a path and the words that may follow it.
  std::string_view tail;
};

constexpr Shell kShells[] = {
    {.name = "bash",
     .head = R"(_viewkeeper_words() {
  case $1 in
)",
     .branch = "    '{}') echo '{}' ;;\n",
     .tail = R"(  esac
}

_viewkeeper() {
  local path=viewkeeper word words
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -n $(_viewkeeper_words "$path $word") ]]; then path+=" $word"; fi
  done
  words=$(_viewkeeper_words "$path")
  if [[ $2 == -* || $words != -* ]]; then mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2"); fi
}

complete -o default -F _viewkeeper viewkeeper
)"},
    {.name = "zsh",
     .head = R"(#compdef viewkeeper
local -A following=(
)",
     .branch = "  '{}' '{}'\n",
     .tail = R"()
local so_far=viewkeeper word
for word in ${words[2,CURRENT-1]}; do
  if [[ -n ${following[$so_far $word]} ]]; then so_far+=" $word"; fi
done
if [[ $PREFIX == -*=* ]]; then
  compset -P 1 '*=' && _files
elif [[ $PREFIX == -* || ${following[$so_far]} != -* ]]; then
  compadd -- ${=following[$so_far]}
else
  _files
fi
)"},
};

// The words that may follow each path.
std::map<std::string, std::string> FollowingWords() {
  std::map<std::string, std::string> following;
  for (const Command& command : AllCommands()) {
    const std::string whole = fmt::format("viewkeeper {}", command.name);
    for (const Setting* setting : command.settings) following[whole] += fmt::format("--{} ", setting->name);
    // A group is named once, when its first command is.
    for (std::string path = whole; path != "viewkeeper";) {
      const size_t space = path.rfind(' ');
      const auto [parent, is_new] = following.try_emplace(path.substr(0, space));
      parent->second += path.substr(space + 1) + " ";
      if (!is_new) break;
      path.resize(space);
    }
  }
  following["viewkeeper"] += "--version ";
  for (auto& [path, words] : following) words += "--help";
  return following;
}

void PrintCompletion(const Invocation& invocation) {
  for (const Shell& shell : kShells) {
    if (shell.name != absl::AsciiStrToLower(invocation.arguments.front())) continue;
    std::string script(shell.head);
    for (const auto& [path, words] : FollowingWords()) script += fmt::format(fmt::runtime(shell.branch), path, words);
    Print(script.append(shell.tail));
    return;
  }
  Throw(MakeError(kUsageError, "there is no completion for {}", invocation.arguments.front())
            .WithHint("use bash or zsh"));
}

}  // namespace

Command CompletionCommand() {
  return {.name = "completion",
          .summary = "Print the script that completes commands and flags in a shell",
          .examples =
              "  source <(viewkeeper completion bash)\n"
              "  viewkeeper completion zsh > \"${fpath[1]}/_viewkeeper\"",
          .arguments = {"SHELL", "bash or zsh", 1, 1},
          .run = PrintCompletion};
}

}  // namespace viewkeeper
