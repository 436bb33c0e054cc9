#pragma once

#include <string_view>

// Changing single bytes seldom gets SQL or JSON past its parser. So half of all mutations move whole words, numbers,
// strings and bracketed groups, taken from the inputs that the run began with.
namespace viewkeeper::fuzz {

// Does nothing once mutating has begun.
void LearnTokens(std::string_view input);

}  // namespace viewkeeper::fuzz
