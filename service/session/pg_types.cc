#include "service/session/pg_types.h"

#include <algorithm>
#include <array>

namespace viewkeeper {
namespace {

using enum TypeId;

constexpr auto kTypes = std::to_array<PgTypeInfo>({
    {"text", 25, 1009, -1, 'S', kText},
    {"bool", 16, 1000, 1, 'B', kBool},
    {"bytea", 17, 1001, -1, 'U', kBytea},
    {"int8", 20, 1016, 8, 'N', kInt8},
    {"int2", 21, 1005, 2, 'N', kInt2},
    {"int4", 23, 1007, 4, 'N', kInt4},
    {"json", 114, 199, -1, 'U', kJson},
    {"float4", 700, 1021, 4, 'N', kFloat4},
    {"float8", 701, 1022, 8, 'N', kFloat8},
    {"inet", 869, 1041, -1, 'I', kInet},
    {"bpchar", 1042, 1014, -1, 'S', kBpchar},
    {"varchar", 1043, 1015, -1, 'S', kVarchar},
    {"date", 1082, 1182, 4, 'D', kDate},
    {"time", 1083, 1183, 8, 'D', kTime},
    {"timestamp", 1114, 1115, 8, 'D', kTimestamp},
    {"timestamptz", 1184, 1185, 8, 'D', kTimestampTz},
    {"interval", 1186, 1187, 16, 'T', kInterval},
    {"numeric", 1700, 1231, -1, 'N', kNumeric},
    {"record", 2249, 2287, -1, 'P', kRecord},
    {"uuid", 2950, 2951, 16, 'U', kUuid},
    {"jsonb", 3802, 3807, -1, 'U', kJsonb},
    {"char", 18, 1002, 1, 'Z', kText},
    {"name", 19, 1003, 64, 'S', kText},
    {"oid", 26, 1028, 4, 'N', kInt8},
});

constexpr Oid kUnknownOid = 705;

int32_t ModifierOf(const Type& type) {
  constexpr int32_t kHeaderBytes = 4;
  constexpr int32_t kAllIntervalUnits = 0x7fff;
  if (type.precision < 0) return -1;
  if (type.id == kNumeric) return ((type.precision << 16) | (type.scale & 0x7ff)) + kHeaderBytes;
  if (type.id == kInterval) return (kAllIntervalUnits << 16) | type.precision;
  return type.id == kVarchar || type.id == kBpchar ? type.precision + kHeaderBytes : type.precision;
}

const PgTypeInfo& InfoOf(const Type& type) {
  for (const PgTypeInfo& info : kTypes) {
    if (info.held_as == type.id && type.detail && info.name == type.detail->name) return info;
  }
  const auto* found = std::ranges::find(kTypes, type.id, &PgTypeInfo::held_as);
  return found == kTypes.end() ? kTypes.front() : *found;
}

}  // namespace

std::span<const PgTypeInfo> PgTypes() { return kTypes; }

PgType PgTypeOf(const Type& type) {
  const PgTypeInfo& info = InfoOf(type);
  return type.is_array ? PgType{info.array, -1, ModifierOf(type)} : PgType{info.oid, info.length, ModifierOf(type)};
}

std::optional<Type> TypeOfOid(Oid oid) {
  if (oid == 0 || oid == kUnknownOid) return Type();
  for (const PgTypeInfo& info : kTypes) {
    if ((info.oid != oid && info.array != oid) || info.held_as == kRecord) continue;
    Type type{.id = info.held_as, .is_array = info.array == oid};
    if (BuiltinType(info.name) == kUnsupported)
      type.detail = std::make_shared<const TypeDetail>(TypeDetail{.name = std::string(info.name)});
    return type;
  }
  return std::nullopt;
}

}  // namespace viewkeeper
