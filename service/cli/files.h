#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"
#include "views/sql/schema_loader.h"

namespace viewkeeper {

inline constexpr size_t kTextFileBytesMax = size_t{64} << 20;

Result<std::string> ReadTextFile(const std::string& path);

// A folder stands for its *.sql files, in the order of their names.
Result<std::vector<SchemaFile>> ReadSchemaFiles(const std::vector<std::string>& paths);

// Writes to standard output, unbuffered. Returns false if its reader has gone, and throws on any other fault.
bool Print(std::string_view text);

}  // namespace viewkeeper
