#pragma once

#include <map>
#include <vector>

#include "views/catalog/catalog.h"

namespace viewkeeper {

struct Owner {
  uint32_t table = 0;
  uint32_t column = 0;  // Of the owned table. Holds the owner's key.
};

// Guesses, from foreign keys and from what the queries join on, which tables' rows belong to a row of another, as
// parcels do to an order and orders do not to a carrier. Only speed depends on the guess. Tables are Catalog's.
std::map<uint32_t, Owner> FindOwners(const Catalog& catalog, const std::vector<Query>& queries);

}  // namespace viewkeeper
