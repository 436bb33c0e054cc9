#pragma once

#include <functional>

#include "views/base/error.h"

namespace viewkeeper::sql {

// Runs `body` to its end on a stack deep enough for any statement that the limits on tokens let through.
Status RunOnParserStack(const std::function<void()>& body);

// For calls into libpg_query, which uses up one of the process's 1,024 pthread keys for each thread that enters it.
// They take turns on one lasting thread. `call` must not throw.
void RunOnLibraryThread(const std::function<void()>& call);

}  // namespace viewkeeper::sql
