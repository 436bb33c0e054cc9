#include "tests/scenario/script.h"

#include <algorithm>
#include <fstream>

#include "views/base/check.h"

namespace viewkeeper::scenario {
namespace {

Step ParseStep(int number, const std::string& line) {
  const size_t space = std::min(line.find(' '), line.size());
  Step step{number, line.substr(0, space), line.substr(std::min(space + 1, line.size()))};
  std::string word;
  int depth = 0;
  for (const char character : step.text + " ") {
    depth += static_cast<int>(character == '{') - static_cast<int>(character == '}');
    if (character != ' ' || depth > 0) {
      word += character;
    } else if (!word.empty()) {
      const size_t equals = word.find('=');
      step.attributes[word.substr(0, equals)] = equals == std::string::npos ? "" : word.substr(equals + 1);
      step.words.push_back(std::move(word));
      word.clear();
    }
  }
  return step;
}

}  // namespace

std::vector<Case> ReadCases(const std::string& path) {
  std::vector<Step> steps;
  std::ifstream file(path);
  int number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("  ") && !steps.empty()) {
      steps.back().block.push_back(line.substr(2));
    } else {
      steps.push_back(ParseStep(number, line));
    }
  }
  std::vector<Case> cases;
  std::string schema;
  for (Step& step : steps) {
    if (step.verb == "schema") {
      schema.clear();
      for (const std::string& line : step.block) schema += line + "\n";
    } else if (step.verb == "case") {
      cases.push_back({path, step.text, schema});
    } else {
      CHECK(!cases.empty(), "{}:{}: a step outside any case", path, step.line);
      cases.back().steps.push_back(std::move(step));
    }
  }
  return cases;
}

}  // namespace viewkeeper::scenario
