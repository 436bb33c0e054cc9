#pragma once

#include "views/sql/client_command.h"
#include "views/sql/statement.h"

namespace viewkeeper::sql {

// All of the command but its SELECT, to which `select` is pointed if it has one. Throws on writes and on statements
// that are not supported.
Command ReadCommand(const Statement& statement, const Node*& select);

Error WriteRefused(std::string_view what);

}  // namespace viewkeeper::sql
