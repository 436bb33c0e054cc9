#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/expr/resolve.h"
#include "views/sql/declarations.h"

namespace viewkeeper::sql {

// Turns the names of types and collations into Types. A name that is not known gives kUnsupported, since it may be an
// extension's. `statement` is the one that the name is written in.
class TypeNames {
 public:
  TypeNames(const Declarations& declarations, const Conventions& conventions)
      : declarations_(declarations), resolver_(conventions) {}

  Type Resolve(const PgQuery__TypeName& name, const Statement& statement) const { return Resolve(name, statement, 0); }
  Type ResolveColumn(const PgQuery__ColumnDef& column, const Statement& statement) const;
  // A table's row type, or else as Resolve().
  Type ResolveWithRows(const PgQuery__TypeName& name, const Statement& statement) const;
  // Whether `name` stands for `type`, modifiers aside.
  bool Names(const PgQuery__TypeName* name, const Statement& statement, const Type& type) const {
    return Resolve(*name, statement).WithoutModifiers().Name() == type.WithoutModifiers().Name();
  }
  const TypeDecl* FindDomain(const PgQuery__TypeName& name, const Statement& statement) const;

  // The resolver's name for the collation, which the DDL may have given another.
  std::string CollationName(const PgQuery__CollateClause& clause, const Statement& statement) const;

  // Throws if Resolve() did not know the type.
  void RequireSupported(const Type& type, const Site& site) const;
  // The hint for such a type.
  std::string SuggestType(const Type& type, std::string otherwise) const;

 private:
  Type Resolve(const PgQuery__TypeName& name, const Statement& statement, size_t depth) const;
  Type Builtin(TypeId id, const PgQuery__TypeName& name, const Site& site) const;
  Type Collated(const Type& type, const PgQuery__CollateClause* clause, const Statement& statement) const;
  std::string Collation(const Name& name, const Site& site, size_t depth) const;

  const Declarations& declarations_;
  Resolver resolver_;
};

bool IsSerial(const PgQuery__TypeName& name);

// For INTERVAL DAY, INTERVAL HOUR TO MINUTE and the like, the smallest unit.
std::optional<std::string_view> IntervalUnit(const PgQuery__TypeName& name);

}  // namespace viewkeeper::sql
