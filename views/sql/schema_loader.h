#pragma once

#include <string>
#include <vector>

#include "views/base/error.h"
#include "views/catalog/catalog.h"

namespace viewkeeper {

struct SchemaFile {
  std::string path;  // For messages only.
  std::string text;
};

// Parses and binds PostgreSQL DDL. An error has a "file:line:column" place, and a hint.
Result<Catalog> LoadSchema(const std::vector<SchemaFile>& files, const Conventions& conventions);

}  // namespace viewkeeper
