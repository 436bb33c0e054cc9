#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// A data folder names its format in a plain file, because merely opening a store changes it. The functions throw a
// Failure.
namespace viewkeeper {

// Raised whenever stored bytes change their meaning.
inline constexpr int64_t kStoreFormat = 1;

inline constexpr std::string_view kFormatFileName = "FORMAT";

void RequireFormat(int64_t format);
// A folder without the file passes, and is left to the number in the store itself.
void CheckFormatFile(const std::string& folder);
// Does nothing if it is there.
void WriteFormatFile(const std::string& folder);

}  // namespace viewkeeper
