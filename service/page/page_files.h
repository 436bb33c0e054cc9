#pragma once

#include <span>
#include <string_view>

namespace viewkeeper {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

// What the folder files/ held when the program was built.
std::span<const PageFile> PageFiles();

}  // namespace viewkeeper
