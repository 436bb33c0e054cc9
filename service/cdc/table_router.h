#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>
#include <span>
#include <string>
#include <vector>

#include "views/plan/table_layout.h"

namespace viewkeeper {

// Finds the stored tables that take a source table's events.
class TableRouter {
 public:
  struct Taker {
    uint32_t table = 0;
    uint32_t table_part = 0;  // If the source table is a partition of the stored one.
  };

  struct Route {
    std::vector<Taker> takers;  // A partition has several if views read both it and its parent.
    std::string database;       // Whose table has been taken for this one, if any.
  };

  // `tables` outlives the router.
  explicit TableRouter(std::span<const TableLayout> tables);

  // Null if no view reads the table.
  Route* Find(std::string_view schema, std::string_view table) {
    const auto found = routes_.find({schema, table});
    return found != routes_.end() ? &found->second : nullptr;
  }

  // A MySQL database is the schema of that name, or else `public`. Names also match in lower case, as PostgreSQL's DDL
  // folds them. With no database, it is the only schema, or else `public`.
  Route* FindInDatabase(std::string_view database, std::string_view table);

  bool HasSchema(std::string_view schema) const { return schemas_.contains(schema); }

  // Throws a Failure if the route has had rows of another database, since their keys would collide.
  static void Claim(Route& route, std::string_view database, std::string_view table);

 private:
  using Name = std::pair<std::string_view, std::string_view>;

  // Abseil's own is slow for a std::string_view.
  struct Hash {
    size_t operator()(Name name) const {
      return absl::HashOf(absl::string_view(name.second.data(), name.second.size()));
    }
  };

  absl::flat_hash_map<Name, Route, Hash> routes_;
  std::set<std::string_view> schemas_;
};

}  // namespace viewkeeper
