#pragma once

#include <map>
#include <string>
#include <vector>

namespace viewkeeper::scenario {

// README.md describes the files.
struct Step {
  int line = 0;
  std::string verb;
  std::string text;                               // All that follows the verb.
  std::vector<std::string> words;                 // The same, split at the spaces outside braces.
  std::map<std::string, std::string> attributes;  // Each NAME=VALUE, and each other word with no value.
  std::vector<std::string> block;
};

struct Case {
  std::string path;
  std::string name;
  std::string schema;
  std::vector<Step> steps;
};

std::vector<Case> ReadCases(const std::string& path);

}  // namespace viewkeeper::scenario
