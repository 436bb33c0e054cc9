#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "views/expr/function_table.h"

namespace viewkeeper {
namespace {

constexpr const char* kPath = VIEWKEEPER_SOURCE_DIR "/docs/functions.md";
constexpr std::string_view kMark =
    "<!-- The rest is made from the function table: VIEWKEEPER_UPDATE_DOCS=1 ctest -R expr -->\n";

std::string List(const std::vector<Parameter>& parameters) {
  std::string text;
  for (const Parameter& parameter : parameters) {
    const std::string item = (parameter.name.empty() ? "" : parameter.name + " ") + parameter.TypeName();
    text += (text.empty() ? "" : ", ") + (parameter.fallback ? "[" + item + "]" : item);
  }
  for (const auto& [formal, brief] :
       {std::pair<Text, Text>{" without time zone", ""}, {" with time zone", "tz"}, {" precision", ""}}) {
    for (size_t at = 0; (at = text.find(formal)) != text.npos;) text.replace(at, formal.size(), brief);
  }
  return text;
}

// Names with the same overloads share a line.
std::string Table(std::string_view family) {
  std::vector<std::pair<std::string, std::string>> lines;
  for (const auto& [name, overloads] : FunctionTable::Get().all()) {
    std::string forms;
    for (const Overload& overload : overloads) {
      if (overload.family != family || overload.is_refused()) continue;
      forms += fmt::format("{}({}{}) → {}", forms.empty() ? "" : "; ", List(overload.parameters),
                           overload.variadic ? "..." : "", List(overload.results));
    }
    if (forms.empty()) continue;
    std::string quoted = "`";
    for (const char c : name) quoted += c == '|' ? "\\|" : std::string(1, c);
    const auto line = std::ranges::find(lines, forms, &decltype(lines)::value_type::second);
    if (line == lines.end()) {
      lines.emplace_back(quoted + "`", forms);
    } else {
      line->first += " " + quoted + "`";
    }
  }
  std::string table = fmt::format("\n## {}\n\n| Name | Arguments and result |\n|---|---|\n", family);
  for (const auto& [names, forms] : lines) table += fmt::format("| {} | {} |\n", names, forms);
  return table;
}

TEST(Manual, ListsTheFunctionTable) {
  std::stringstream file;
  file << std::ifstream(kPath).rdbuf();
  const size_t mark = file.str().find(kMark);
  ASSERT_NE(mark, std::string::npos);
  std::string expected = file.str().substr(0, mark + kMark.size());
  for (const std::string_view family : FunctionTable::Get().families()) expected += Table(family);
  if (std::getenv("VIEWKEEPER_UPDATE_DOCS") != nullptr) std::ofstream(kPath) << expected;
  EXPECT_TRUE(file.str() == expected) << kPath
                                      << " was out of date. Run this test with VIEWKEEPER_UPDATE_DOCS=1 to rewrite it.";
}

}  // namespace
}  // namespace viewkeeper
