#pragma once

#include "views/sql/declarations.h"

namespace viewkeeper::sql {

// These change nothing if they throw because a table is missing, so they may be tried again.

// Gives null where IF NOT EXISTS finds the table.
Relation* CreateTable(const PgQuery__CreateStmt& create, const Statement& statement, Declarations& declarations);
void AlterTable(const Statement& statement, Declarations& declarations);
void CreateIndex(const Statement& statement, Declarations& declarations);

// The index's own name, or the one that PostgreSQL makes up for it.
std::string IndexName(const PgQuery__IndexStmt& index);

// Refuses a statement that changes something declared earlier in a way that is not followed.
[[noreturn]] void RefuseChange(const Site& site, std::string_view what);

}  // namespace viewkeeper::sql
