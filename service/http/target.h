#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace viewkeeper {

// A request's path and query, cut up and percent-decoded. It points into the text that it was parsed from.
struct Target {
  struct Segment {
    std::string_view raw;
    std::string text;
  };

  struct Parameter {
    std::string_view raw;  // NAME=VALUE
    std::string name;
    std::string value;
  };

  std::string_view path;
  std::vector<Segment> segments;
  std::vector<Parameter> parameters;
};

// Throws a Failure with sqlstate::kBadParameter on a broken escape, or on text that PostgreSQL could not hold.
Target ParseTarget(std::string_view text);

// Escapes what may not stand in a URL, and leaves existing escapes as they are.
std::string EscapeUrl(std::string_view url);

}  // namespace viewkeeper
