#include "views/sql/type_names.h"

#include <algorithm>

#include "views/sql/diagnostics.h"
#include "views/sql/limits.h"
#include "views/value/collation.h"

namespace viewkeeper::sql {
namespace {

constexpr int32_t kFractionDigitsMax = 6;

TypeId SerialType(const PgQuery__TypeName& name) {
  if (name.n_names != 1) return TypeId::kUnsupported;
  const std::string word = WordOf(name.names[0]);
  if (word == "smallserial" || word == "serial2") return TypeId::kInt2;
  if (word == "serial" || word == "serial4") return TypeId::kInt4;
  return word == "bigserial" || word == "serial8" ? TypeId::kInt8 : TypeId::kUnsupported;
}

// citext lives in whichever schema its extension was put in.
TypeId BuiltinOf(const Name& name) {
  return name.MayBeBuiltin() || name.name == "citext" ? BuiltinType(name.name) : TypeId::kUnsupported;
}

Type Unsupported(std::string name) {
  return {.id = TypeId::kUnsupported,
          .detail = std::make_shared<const TypeDetail>(TypeDetail{.name = std::move(name)})};
}

std::optional<int32_t> IntegerOf(const Node& node) {
  if (node.node_case != PG_NODE(A_CONST) || node.a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL) return std::nullopt;
  return node.a_const->ival->ival;
}

void CheckDepth(size_t depth, const Site& site) {
  if (depth > kNestingMax) site.Fail(kBadRecursion, "the definition depends on itself", "base it on a built-in one");
}

}  // namespace

bool IsSerial(const PgQuery__TypeName& name) { return SerialType(name) != TypeId::kUnsupported; }

std::optional<std::string_view> IntervalUnit(const PgQuery__TypeName& name) {
  if (name.n_typmods == 0 || BuiltinOf(Name::Of(PG_LIST(name, names))) != TypeId::kInterval) return std::nullopt;
  // The first modifier has a bit for each unit.
  constexpr int32_t kAllUnits = 0x7fff;
  constexpr std::pair<int, std::string_view> kUnits[] = {{12, "second"}, {11, "minute"}, {10, "hour"},
                                                         {3, "day"},     {1, "month"},   {2, "year"}};
  const int32_t mask = IntegerOf(*name.typmods[0]).value_or(kAllUnits);
  for (const auto& [bit, unit] : kUnits) {
    if (mask != kAllUnits && (mask & (1 << bit)) != 0) return unit;
  }
  return std::nullopt;
}

Type TypeNames::Builtin(TypeId id, const PgQuery__TypeName& name, const Site& site) const {
  Type type = Type::Of(id);
  const Nodes modifiers = PG_LIST(name, typmods);
  size_t next = id == TypeId::kInterval && !modifiers.empty() ? 1 : 0;
  const auto take = [&](std::string_view what, int32_t least, int32_t most, int32_t otherwise) {
    if (next == modifiers.size()) return otherwise;
    const std::optional<int32_t> value = IntegerOf(*modifiers[next++]);
    if (value && *value >= least && *value <= most) return *value;
    site.Fail(sqlstate::kBadParameter, fmt::format("invalid {} for type {}", what, Type::Of(id).Name()),
              fmt::format("give a number from {} to {}", least, most));
  };
  if (id == TypeId::kNumeric) {
    type.precision = take("precision", 1, 1000, -1);
    type.scale = take("scale", -1000, 1000, 0);
  } else if (id == TypeId::kVarchar || id == TypeId::kBpchar) {
    type.precision = take("length", 1, 10 << 20, -1);
  } else if (id == TypeId::kTime || id == TypeId::kTimestamp || id == TypeId::kTimestampTz || id == TypeId::kInterval) {
    type.precision = std::min(take("precision", 0, INT32_MAX, -1), kFractionDigitsMax);
  }
  if (next < modifiers.size()) {
    site.Fail(sqlstate::kSyntaxError, fmt::format("too many modifiers for type {}", Type::Of(id).Name()),
              "remove them");
  }
  return resolver_.Collated(type, "default");
}

Type TypeNames::Resolve(const PgQuery__TypeName& name, const Statement& statement, size_t depth) const {
  const Site site{&statement, name.location};
  CheckDepth(depth, site);
  const Name reference = Name::Of(PG_LIST(name, names));
  const TypeDecl* declared = Find(declarations_.types, reference, statement);
  Type type = Unsupported(reference.ToString());
  if (name.pct_type) return Unsupported(reference.ToString() + "%TYPE");
  if (const TypeId id = BuiltinOf(reference); id != TypeId::kUnsupported) {
    type = Builtin(id, name, site);
  } else if (declared != nullptr && declared->enumeration != nullptr) {
    type = {.id = TypeId::kEnum, .detail = declared->enumeration};
  } else if (declared != nullptr) {
    const PgQuery__CreateDomainStmt& domain = *declared->domain;
    type = Collated(Resolve(*domain.type_name, *declared->site.statement, depth + 1), domain.coll_clause,
                    *declared->site.statement);
    if (declared->keeps_name) {
      type.detail = std::make_shared<const TypeDetail>(
          TypeDetail{.name = reference.name, .collation = std::string(CollationOf(type))});
    }
  }
  if (name.n_array_bounds == 0) return type;
  return type.is_array ? Unsupported(reference.ToString() + "[]") : type.ArrayOf();
}

Type TypeNames::ResolveColumn(const PgQuery__ColumnDef& column, const Statement& statement) const {
  if (IsSerial(*column.type_name)) return Type::Of(SerialType(*column.type_name));
  return Collated(Resolve(*column.type_name, statement), column.coll_clause, statement);
}

// A collation that is not supported matters only if a view reads the column.
Type TypeNames::Collated(const Type& type, const PgQuery__CollateClause* clause, const Statement& statement) const {
  if (clause == nullptr) return type;
  const Result<Type> collated = Catch([&] { return resolver_.Collated(type, CollationName(*clause, statement)); });
  if (collated.ok()) return *collated;
  return Unsupported(fmt::format("{} COLLATE {}", type.Name(), Quote(Name::Of(PG_LIST(*clause, collname)).name)));
}

Type TypeNames::ResolveWithRows(const PgQuery__TypeName& name, const Statement& statement) const {
  Type type = Resolve(name, statement);
  const Relation* relation = Find(declarations_.relations, Name::Of(PG_LIST(name, names)), statement);
  if (!type.Is(TypeId::kUnsupported) || relation == nullptr || relation->table.columns.empty()) return type;
  TypeDetail row{.name = relation->name.name};
  for (const ColumnDecl& column : relation->table.columns) {
    row.fields.push_back({column.name, ResolveColumn(*column.typed, *column.typed_by)});
  }
  return {.id = TypeId::kRecord, .detail = std::make_shared<const TypeDetail>(std::move(row))};
}

const TypeDecl* TypeNames::FindDomain(const PgQuery__TypeName& name, const Statement& statement) const {
  const Name reference = Name::Of(PG_LIST(name, names));
  const TypeDecl* declared = Find(declarations_.types, reference, statement);
  return declared != nullptr && declared->domain != nullptr && BuiltinOf(reference) == TypeId::kUnsupported ? declared
                                                                                                            : nullptr;
}

std::string TypeNames::Collation(const Name& name, const Site& site, size_t depth) const {
  CheckDepth(depth, site);
  const Site* declared = Find(declarations_.collations, name, *site.statement);
  if (declared == nullptr) return name.name;
  const Nodes options = PG_LIST(*declared->statement->root().define_stmt, definition);
  if (const Node* model = FindOption(options, "from")) return Collation(Name::Of(Items(model)), *declared, depth + 1);
  const Node* deterministic = FindOption(options, "deterministic");
  if (WordOf(FindOption(options, "provider")) != "icu" || FindOption(options, "rules") != nullptr ||
      (deterministic != nullptr && WordOf(deterministic) != "true")) {
    site.Refuse(fmt::format("collation {}", name.ToString()), "use a deterministic ICU collation with no rules");
  }
  return WordOf(FindOption(options, "locale"));
}

std::string TypeNames::CollationName(const PgQuery__CollateClause& clause, const Statement& statement) const {
  return Collation(Name::Of(PG_LIST(clause, collname)), {&statement, clause.location}, 0);
}

void TypeNames::RequireSupported(const Type& type, const Site& site) const {
  if (type.id != TypeId::kUnsupported) return;
  site.Refuse(fmt::format("type {}", type.Name()), SuggestType(type, "docs/views.md lists the types that are"));
}

std::string TypeNames::SuggestType(const Type& type, std::string otherwise) const {
  std::vector<std::string> names = {"integer", "bigint",    "smallint",    "numeric",  "text", "varchar", "boolean",
                                    "date",    "timestamp", "timestamptz", "interval", "json", "jsonb",   "uuid"};
  for (const auto& [declared, definition] : declarations_.types) names.push_back(declared.ToString());
  return Suggest(type.Element().Name(), names, std::move(otherwise));
}

}  // namespace viewkeeper::sql
