#pragma once

#include <vector>

#include "views/sql/declarations.h"
#include "views/sql/schema_loader.h"

namespace viewkeeper::sql {

// Follows each file's statements in order. A file that alters something not yet declared waits for the others.
void ReadDeclarations(const std::vector<SchemaFile>& files, const Conventions& conventions, Declarations& declarations);

}  // namespace viewkeeper::sql
