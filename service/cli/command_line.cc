#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <list>

#include "service/cli/command.h"
#include "service/cli/common_settings.h"
#include "service/cli/files.h"
#include "service/cli/program.h"
#include "service/cli/trim_heap.h"
#include "service/metrics/log.h"
#include "views/sql/diagnostics.h"

namespace viewkeeper {
namespace {

constexpr std::array<std::string_view, 4> kLogLevels = {"debug", "info", "warning", "error"};
constexpr const char* kDefaultConfig = "viewkeeper.toml";

// A command, as CLI11 knows it.
struct Parser {
  Command command;
  CLI::App* app = nullptr;
  std::vector<std::string> arguments;
};

std::string FlagOf(const Setting& setting) { return fmt::format("--{}", setting.name); }

void AddFlag(const Setting& setting, CLI::App& app) {
  CLI::Option* option = setting.kind == Setting::Kind::kSwitch
                            ? app.add_flag(FlagOf(setting))
                            : app.add_option(FlagOf(setting))->type_name(std::string(setting.value_name));
  option->description(HelpOf(setting))->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

CLI::App* AddSubcommand(CLI::App& root, std::string_view name, std::string_view summary) {
  CLI::App* parent = &root;
  if (const size_t space = name.find(' '); space != std::string_view::npos) {
    const std::string group(name.substr(0, space));
    const std::vector<CLI::App*> found = root.get_subcommands([&](CLI::App* app) { return app->get_name() == group; });
    parent = found.empty() ? root.add_subcommand(group)->require_subcommand(0, 1)->footer("") : found.front();
    name.remove_prefix(space + 1);
    parent->description(
        fmt::format("{}{}", found.empty() ? "Has the commands: " : parent->get_description() + ", ", name));
  }
  return parent->add_subcommand(std::string(name), std::string(summary));
}

void AddCommand(Parser& parser, CLI::App& root) {
  const Command& command = parser.command;
  parser.app = AddSubcommand(root, command.name, command.summary);
  parser.app->footer(fmt::format("Examples:\n{}", command.examples));
  for (const Setting* setting : command.settings) AddFlag(*setting, *parser.app);
  if (!command.arguments.name.empty()) {
    parser.app->add_option(std::string(command.arguments.name), parser.arguments, std::string(command.arguments.help))
        ->type_name("")
        ->expected(1, command.arguments.most == 1 ? 1 : -1)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
}

// CLI11's own message would repeat a stray KEY=VALUE, password and all.
[[noreturn]] void RefuseStray(const std::string& stray, const std::vector<std::string>& names, std::string_view path) {
  const std::string word = stray.substr(0, stray.find_first_of("=:"));
  Throw(MakeError(kUsageError, "`viewkeeper{}` does not take {}{}", path, word, word == stray ? "" : "...")
            .WithHint(sql::Suggest(word, names, fmt::format("see `viewkeeper{} --help`", path))));
}

const Parser& FindChosen(const std::list<Parser>& parsers, CLI::App& root) {
  const std::vector<std::string> strays = root.remaining(true);
  const auto stray = std::ranges::find_if(strays, [](const std::string& word) { return word != "--"; });
  const auto chosen = std::ranges::find_if(parsers, [](const Parser& parser) { return parser.app->parsed(); });
  std::vector<std::string> names;
  if (chosen == parsers.end()) {
    const CLI::App& group = root.get_subcommands().empty() ? root : *root.get_subcommands().front();
    if (stray == strays.end()) Throw(MakeError(kUsageError, "a command is needed\n\n{}", root.help()));
    for (const CLI::App* app : group.get_subcommands(nullptr)) names.push_back(app->get_name());
    RefuseStray(*stray, names, &group == &root ? "" : " " + group.get_name());
  }
  const Command& command = chosen->command;
  for (const Setting* setting : command.settings) names.push_back(FlagOf(*setting));
  if (stray != strays.end()) RefuseStray(*stray, names, fmt::format(" {}", command.name));
  if (chosen->arguments.size() > command.arguments.most) {
    RefuseStray(chosen->arguments[command.arguments.most], {}, fmt::format(" {}", command.name));
  }
  if (chosen->arguments.size() < command.arguments.least) {
    Throw(MakeError(kUsageError, "`viewkeeper {}` needs {}: {}", command.name, command.arguments.name,
                    command.arguments.help)
              .WithHint(fmt::format("see `viewkeeper {} --help`", command.name)));
  }
  return *chosen;
}

Settings GatherSettings(const Parser& chosen, const std::list<Parser>& parsers, const char* const* environment) {
  const auto add_environment_and_flags = [&](Settings& settings) {
    settings.SetFromEnvironment(chosen.command.settings, environment);
    for (const Setting* setting : chosen.command.settings) {
      const CLI::Option* option = chosen.app->get_option(FlagOf(*setting));
      if (option->count() > 0) settings.Set(*setting, option->results(), FlagOf(*setting), !setting->is_path);
    }
  };
  Settings settings;
  add_environment_and_flags(settings);
  std::string path = settings.OptionalText(setting::kConfig);
  if (std::error_code unused; path.empty() && std::filesystem::exists(kDefaultConfig, unused)) path = kDefaultConfig;
  if (path.empty()) return settings;

  // One file serves every command, so it may hold the settings of any.
  std::vector<const Setting*> known;
  for (const Parser& parser : parsers) {
    std::ranges::copy_if(parser.command.settings, std::back_inserter(known),
                         [](const Setting* setting) { return setting != &setting::kConfig; });
  }
  const Result<std::string> text = ReadTextFile(path);
  if (!text.ok()) settings.Refuse(setting::kConfig, text.error());
  settings = {};
  settings.SetFromFile(known, path, *text);
  add_environment_and_flags(settings);
  return settings;
}

void ParseAndRun(int argc, const char* const* argv, const char* const* environment) {
  CLI::App root(std::string(kProgramSummary), "viewkeeper");
  root.set_version_flag("--version", std::string(ProgramVersion()));
  root.allow_extras()->require_subcommand(0, 1)->footer(
      fmt::format("Examples:\n{}\n\n{}", kProgramExamples, kProgramNotes));
  root.get_formatter()->column_width(34);
  std::list<Parser> parsers;
  for (Command& command : AllCommands()) AddCommand(parsers.emplace_back(Parser{std::move(command)}), root);
  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& help) {
    root.exit(help);
    return;
  } catch (const CLI::ParseError& error) {
    Throw(MakeError(kUsageError, "{}", error.what()).WithHint("see `viewkeeper COMMAND --help`"));
  }
  const Parser& chosen = FindChosen(parsers, root);
  const Invocation invocation{GatherSettings(chosen, parsers, environment), chosen.arguments};
  ConfigureLog(static_cast<LogLevel>(invocation.settings.Choice(setting::kLogLevel, kLogLevels)),
               chosen.command.is_service);
  const bool has_budget = std::ranges::count(chosen.command.settings, &setting::kMemory) > 0;
  const std::jthread trimmer = has_budget ? TrimHeapNear(BudgetOf(invocation.settings)) : std::jthread();
  chosen.command.run(invocation);
}

}  // namespace

int RunCommandLine(int argc, const char* const* argv, const char* const* environment) {
  // A closed pipe or socket, or a file at its size limit, is then an error where it is written.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const Status status = Catch([&] { ParseAndRun(argc, argv, environment); });
  if (status.ok()) return 0;
  const Error& error = status.error();
  std::fprintf(stderr, "%s%s\n", error.place.empty() ? "viewkeeper: " : "", error.ToString().c_str());
  return error.sqlstate == kUsageError ? 2 : 1;
}

}  // namespace viewkeeper
