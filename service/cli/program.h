#pragma once

// What the help, the man page and the shells' completion say of the program as a whole.

#include <string>
#include <string_view>

#include "service/cli/settings.h"

namespace viewkeeper {

inline constexpr std::string_view kProgramSummary =
    "Keeps PostgreSQL materialized views on local disk, exact and fresh, from Debezium's Kafka topics.";

inline constexpr std::string_view kProgramExamples = R"(  viewkeeper demo
  viewkeeper run --schema schemas/logistics --data data --brokers localhost:9092 --topics '^shop\.'
  viewkeeper run --help)";

inline constexpr std::string_view kProgramNotes =
    "Each flag is also a key in viewkeeper.toml and a VIEWKEEPER_* variable. A flag beats a variable, which beats the "
    "file.\nExit status: 0 done, 1 failed, 2 wrong usage.";

// Every command takes these.
namespace setting {
inline constexpr Setting kConfig{.name = "config",
                                 .value_name = "FILE",
                                 .help = "Settings file (default: ./viewkeeper.toml, if there is one)",
                                 .is_path = true};
inline constexpr Setting kLogLevel{
    .name = "log-level", .value_name = "LEVEL", .help = "debug, info, warning or error", .default_value = "info"};
}  // namespace setting

// As in "viewkeeper 1.2.3".
std::string_view ProgramVersion();

// With its default.
std::string HelpOf(const Setting& setting);

}  // namespace viewkeeper
