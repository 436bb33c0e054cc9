#include "service/cdc/avro_reader.h"

#include <algorithm>
#include <cstring>

#include "service/cdc/json_token.h"

namespace viewkeeper {
namespace {

using Kind = AvroType::Kind;
using NodeKind = JsonNode::Kind;

[[noreturn]] void ThrowBadAvro(std::string_view cause) { Throw(sqlstate::kBadData, "{}", cause); }

// Positions are passed along and returned, so that they stay in registers.
class Pass {
 public:
  Pass(const char* end, Arena& arena) : end_(end), arena_(arena) {}

  std::span<JsonNode> Allocate(uint64_t count) {
    if (count > nodes_left_) [[unlikely]]
      Throw(sqlstate::kLimitExceeded, "it has more than the limit of {} values", kRecordValuesMax);
    nodes_left_ -= count;
    return arena_.AllocateArray<JsonNode>(count);
  }

  [[gnu::always_inline]] const char* ReadValue(const char* at, const AvroType* type, int depth, JsonNode& node) {
    if (type->kind == Kind::kUnion) type = Choose(at, *type).type;
    if (type->kind == Kind::kString) {
      node = JsonNode::Scalar(NodeKind::kString, TakeString(at));
    } else if (type->kind == Kind::kLong || type->kind == Kind::kInt) {
      node = JsonNode::Long(TakeLong(at));
    } else if (type->kind == Kind::kNull) {
      node = JsonNode::Null();
    } else {
      return ReadOther(at, *type, depth, node);
    }
    return at;
  }

 private:
  [[gnu::noinline]] const char* ReadOther(const char* at, const AvroType& type, int depth, JsonNode& node) {
    if (depth > kRecordDepthMax) {
      Throw(sqlstate::kLimitExceeded, "it is nested deeper than the limit of {} levels", kRecordDepthMax);
    }
    switch (type.kind) {
      case Kind::kRecord:
        return ReadRecord(at, type, depth, node);
      case Kind::kArray:
      case Kind::kMap:
        return ReadBlocks(at, type, depth, node);
      case Kind::kBoolean: {
        const auto byte = static_cast<uint8_t>(Take(at, 1)[0]);
        if (byte > 1) ThrowBadAvro("a boolean is neither 0 nor 1");
        node = JsonNode::Scalar(NodeKind::kBool, byte == 1 ? "true" : "false");
        return at;
      }
      case Kind::kFloat:
        node = JsonNode::Double(TakeFloat<float>(at));
        return at;
      case Kind::kDouble:
        node = JsonNode::Double(TakeFloat<double>(at));
        return at;
      case Kind::kEnum:
        node = JsonNode::Scalar(NodeKind::kString, Choose(at, type).name);
        return at;
      case Kind::kBytes:
      case Kind::kFixed: {
        const uint64_t size = type.kind == Kind::kFixed ? type.size : TakeLong(at);
        node = JsonNode::Scalar(NodeKind::kBytes, Take(at, size));
        return at;
      }
      default:
        ThrowBadAvro("a union holds a union");
    }
  }

  const char* ReadRecord(const char* at, const AvroType& type, int depth, JsonNode& node) {
    const std::span<JsonNode> members = Allocate(type.members.size());
    JsonNode* member = members.data();
    for (const AvroType::Member& field : type.members) {
      at = ReadValue(at, field.type, depth + 1, *member);
      member++->set_name(field.name);
    }
    node = JsonNode::Object(members, type.layout);
    return at;
  }

  const char* ReadBlocks(const char* at, const AvroType& type, int depth, JsonNode& node) {
    std::span<JsonNode> room;
    size_t size = 0;
    for (int64_t count = 0; (count = TakeLong(at)) != 0;) {
      if (count < 0) TakeLong(at);  // The block's size in bytes.
      const uint64_t end = size + (count < 0 ? 0 - static_cast<uint64_t>(count) : count);
      if (end > room.size()) {
        const std::span<JsonNode> larger = Allocate(std::max<uint64_t>(end, 2 * size));
        std::ranges::copy(room.first(size), larger.begin());
        room = larger;
      }
      for (; size < end; ++size) {
        const std::string_view name = type.kind == Kind::kMap ? TakeString(at) : "";
        at = ReadValue(at, type.members[0].type, depth + 1, room[size]);
        room[size].set_name(name);
      }
    }
    node = type.kind == Kind::kMap ? JsonNode::Object(room.first(size)) : JsonNode::Array(room.first(size));
    return at;
  }

  [[gnu::always_inline]] std::string_view Take(const char*& at, uint64_t size) const {
    if (size > static_cast<uint64_t>(end_ - at)) ThrowBadAvro("it is cut short");
    at += size;
    return {at - size, size};
  }

  [[gnu::always_inline]] int64_t TakeLong(const char*& at) const {
    uint64_t byte = static_cast<uint8_t>(Take(at, 1)[0]);
    uint64_t folded = byte & 0x7f;
    for (int shift = 7; byte >= 0x80; shift += 7) {
      byte = static_cast<uint8_t>(Take(at, 1)[0]);
      if (shift == 63 && byte > 1) ThrowBadAvro("a number has over 64 bits");
      folded |= (byte & 0x7f) << shift;
    }
    return static_cast<int64_t>((folded >> 1) ^ (0 - (folded & 1)));
  }

  template <typename Float>
  Float TakeFloat(const char*& at) const {
    Float number = 0;
    std::memcpy(&number, Take(at, sizeof number).data(), sizeof number);
    return number;
  }

  [[gnu::always_inline]] std::string_view TakeString(const char*& at) const {
    const uint64_t size = TakeLong(at);
    const std::string_view text = Take(at, size);
    if (!IsShortAscii(text) && !IsUtf8(text)) ThrowBadAvro("a string is not UTF-8");
    return text;
  }

  // Spares most strings a call. It may say no wrongly.
  [[gnu::always_inline]] bool IsShortAscii(std::string_view text) const {
    if (text.size() >= 8) {
      return text.size() <= 16 && ((LoadWord(text.data()) | LoadWord(text.end() - 8)) & (128 * kEveryByte)) == 0;
    }
    if (end_ - text.data() < 8) return false;
    return (LoadWord(text.data()) & (128 * kEveryByte) & ((uint64_t{1} << (8 * text.size())) - 1)) == 0;
  }

  [[gnu::always_inline]] const AvroType::Member& Choose(const char*& at, const AvroType& type) const {
    const auto index = static_cast<uint64_t>(TakeLong(at));
    if (index >= type.members.size()) ThrowBadAvro("it names a branch or a symbol that the schema lacks");
    return type.members[index];
  }

  const char* const end_;
  Arena& arena_;
  uint64_t nodes_left_ = kRecordValuesMax;
};

}  // namespace

const JsonNode& AvroReader::Read(const AvroSchema& schema, std::string_view bytes) {
  arena_.Reset();
  Pass pass(bytes.end(), arena_);
  JsonNode& root = pass.Allocate(1)[0];
  if (pass.ReadValue(bytes.begin(), &schema.root(), 1, root) != bytes.end()) ThrowBadAvro("bytes follow its end");
  return root;
}

}  // namespace viewkeeper
