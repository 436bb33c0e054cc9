#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "views/base/arena.h"

namespace viewkeeper {

// Absent unless `text` is padded, standard base64. Libraries also accept spaces and dots, and so would read a decimal
// that was sent as a plain string.
std::optional<std::string_view> DecodeBase64(std::string_view text, Arena& arena);

std::string EncodeBase64(std::string_view bytes);

}  // namespace viewkeeper
