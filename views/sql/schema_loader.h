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

// Parses and binds PostgreSQL DDL. An error has a "file:line:column" place, and a hint. The files may come in any
// order. Each of `retain` is a "TABLE=PREDICATE" rule, for Catalog::retention.
Result<Catalog> LoadSchema(const std::vector<SchemaFile>& files, const Conventions& conventions,
                           const std::vector<std::string>& retain = {});

}  // namespace viewkeeper
