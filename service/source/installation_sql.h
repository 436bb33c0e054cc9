#pragma once

#include <string>

#include "service/source/root_tree.h"

namespace viewkeeper {

// Scripts for psql, to be run by the tables' owner. Each may be run any number of times, while others write.

// The fed tables with their triggers and backfill, the replica identities, the heartbeat table and the publication.
std::string InstallationSql(const RootTree& tree);
std::string RemovalSql(const RootTree& tree);

}  // namespace viewkeeper
