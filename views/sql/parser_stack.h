#pragma once

#include <functional>

#include "views/base/error.h"

namespace viewkeeper::sql {

// Runs `body` to its end on a stack deep enough for any statement that the limits on tokens let through.
Status RunOnParserStack(const std::function<void()>& body);

}  // namespace viewkeeper::sql
