#pragma once

#include <string>

#include "views/store/store.h"

// A store that holds only some of the source's rows says which, and so do its backups. Both throw a Failure.
namespace viewkeeper {

// Empty for a store of all the rows.
std::string ReadShardLabel(StoreReader& store);

// Gives a new store the label with its first commit, and refuses an older one that has another.
void ClaimStore(Store& store, const std::string& label);

}  // namespace viewkeeper
