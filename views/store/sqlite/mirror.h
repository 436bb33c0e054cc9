#pragma once

#include <memory>

#include "views/store/sqlite/connection.h"
#include "views/store/store.h"
#include "views/store/write_latch.h"

namespace viewkeeper {

// Keeps each view as an ordinary table, in the connection's open transaction. Both arguments outlive it.
std::unique_ptr<ViewMirror> MakeSqliteMirror(SqliteConnection& connection, WriteLatch& latch);

}  // namespace viewkeeper
