#include "service/session/system_catalog.h"

#include <absl/strings/str_join.h>

#include <array>

#include "views/sql/diagnostics.h"
#include "views/value/array.h"

namespace viewkeeper {
namespace {

constexpr Oid kCatalogSchema = 11;
constexpr Oid kPublicSchema = 2200;
constexpr Oid kFirstRelation = 16'384;
constexpr Oid kFirstOther = 1'000'000;

// Clients name these to say what kind of object a comment or a dependency is about.
constexpr auto kCatalogRelations = std::to_array<std::pair<std::string_view, Oid>>({{"pg_attribute", 1249},
                                                                                    {"pg_class", 1259},
                                                                                    {"pg_constraint", 2606},
                                                                                    {"pg_database", 1262},
                                                                                    {"pg_namespace", 2615},
                                                                                    {"pg_proc", 1255},
                                                                                    {"pg_type", 1247}});

Value ValueOf(Value value) { return value; }
Value ValueOf(std::string_view text) { return Value::Bytes(text); }
Value ValueOf(std::integral auto number) { return Value::Int(static_cast<int64_t>(number)); }

// The rows have the columns that catalog/functions.sql declares, in its order.
class Describer {
 public:
  Describer() {
    for (const auto& [name, oid] : kCatalogRelations)
      Add("relations", oid, name, kCatalogSchema, "v", 0, false, Value());
    for (const PgTypeInfo& info : PgTypes()) {
      const TypeId id = BuiltinType(info.name);
      const std::string_view kind = info.held_as == TypeId::kRecord ? "p" : "b";
      AddType(info, kCatalogSchema, kind, id == TypeId::kUnsupported ? std::string(info.name) : Type::Of(id).Name());
    }
  }

  void AddRelation(Oid oid, const ViewInfo& relation, const std::string* definition) {
    const bool has_key = relation.key && !relation.key->empty();
    Add("relations", oid, relation.name, kPublicSchema, definition == nullptr ? "r" : "m", relation.columns.size(),
        has_key || !relation.indexes.empty(), definition == nullptr ? Value() : Value::Bytes(*definition));
    for (size_t i = 0; i < relation.columns.size(); ++i) AddAttribute(oid, i + 1, relation.columns[i]);
    if (has_key) {
      ViewIndex key{.name = relation.name + "_pkey"};
      for (const uint32_t column : *relation.key) key.columns.push_back({column});
      AddIndex(oid, relation, key, true);
    }
    for (const ViewIndex& index : relation.indexes) AddIndex(oid, relation, index, false);
  }

  CatalogFacts Take() { return std::move(facts_); }

 private:
  void Add(const char* table, const auto&... values) {
    AppendRow(std::array{ValueOf(values)...}, facts_[table].emplace_back());
  }

  // A modifier goes after "timestamp", and before "with time zone".
  void AddType(const PgTypeInfo& info, Oid schema, std::string_view kind, const std::string& sql_name) {
    const size_t cut = std::min(sql_name.find(" with"), sql_name.size());
    const std::string start = sql_name.substr(0, cut);
    const std::string end = sql_name.substr(cut);
    const std::string name(info.name);
    Add("types", info.oid, name, schema, kind, std::string(1, info.category), info.length, 0, info.array, start, end);
    Add("types", info.array, "_" + name, schema, "b", "A", -1, info.oid, 0, start, end + "[]");
  }

  Oid EnumOid(const TypeDetail& detail) {
    const auto [entry, added] = enums_.try_emplace(detail.name, next_oid_);
    if (!added) return entry->second;
    next_oid_ += 2;
    AddType({detail.name, entry->second, entry->second + 1, 4, 'E'}, kPublicSchema, "e",
            sql::QuoteIfNeeded(detail.name));
    for (size_t i = 0; i < detail.labels.size(); ++i)
      Add("labels", next_oid_++, entry->second, i + 1, detail.labels[i]);
    return entry->second;
  }

  void AddAttribute(Oid relation, size_t number, const Field& column) {
    PgType type = PgTypeOf(column.type);
    if (column.type.id == TypeId::kEnum) type.oid = EnumOid(*column.type.detail) + (column.type.is_array ? 1 : 0);
    Add("attributes", relation, number, column.name, type.oid, type.modifier, type.length, column.type.is_array);
  }

  void AddIndex(Oid relation, const ViewInfo& view, const ViewIndex& index, bool is_key) {
    const Oid oid = next_oid_++;
    std::vector<Value> numbers;
    std::vector<Value> options;
    std::vector<std::string> parts;
    for (const auto& [column, order] : index.columns) {
      numbers.push_back(Value::Int(column + 1));
      options.push_back(Value::Int((order.descending ? 1 : 0) | (order.nulls_first ? 2 : 0)));
      std::string& part = parts.emplace_back(sql::QuoteIfNeeded(view.columns[column].name));
      if (order.descending) part += " DESC";
      if (order.descending != order.nulls_first) part += order.nulls_first ? " NULLS FIRST" : " NULLS LAST";
      AddAttribute(oid, parts.size(), view.columns[column]);
    }
    Arena arena;
    Add("relations", oid, index.name, kPublicSchema, "i", parts.size(), false, Value());
    Add("indexes", oid, relation, is_key, MakeArray(numbers, arena), MakeArray(options, arena),
        absl::StrJoin(parts, ", "));
  }

  CatalogFacts facts_;
  std::map<std::string, Oid> enums_;
  Oid next_oid_ = kFirstOther;
};

}  // namespace

Oid RelationOid(uint32_t relation) { return kFirstRelation + relation; }

CatalogFacts DescribeRelations(const SelectCatalog& catalog, const std::map<std::string, std::string>& definitions) {
  Describer describer;
  for (uint32_t i = 0; i < catalog.relations.size(); ++i) {
    const ViewInfo& relation = catalog.relations[i];
    describer.AddRelation(RelationOid(i), relation, catalog.IsView(i) ? &definitions.at(relation.name) : nullptr);
  }
  return describer.Take();
}

}  // namespace viewkeeper
