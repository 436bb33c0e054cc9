#include "views/store/rocksdb/batch.h"

#include <array>
#include <bit>
#include <cstring>

#include "views/base/bytes.h"
#include "views/base/prefetch.h"
#include "views/store/key_order.h"

namespace viewkeeper {
namespace {

using Address = std::array<char, sizeof(const char*)>;

}  // namespace

// Reserved pages cost nothing until they are written, whereas growing would hold two copies.
RocksBatch::RocksBatch(size_t bytes_expected) { writes_.reserve(bytes_expected + bytes_expected / 4); }

void RocksBatch::Add(std::string_view key, Kind kind, size_t value_size, std::string_view rest) {
  starts_.push_back(writes_.size());
  AppendSized(key, writes_);
  AppendVarint(value_size << 2 | static_cast<uint8_t>(kind), writes_);
  writes_.append(rest);
}

void RocksBatch::PutLent(std::string_view key, std::string_view value) {
  const auto address = std::bit_cast<Address>(value.data());
  Add(key, Kind::kLent, value.size(), {address.data(), address.size()});
  lent_bytes_ += value.size();
}

void RocksBatch::Clear() {
  writes_.clear();
  starts_.clear();
  lent_bytes_ = 0;
}

RocksBatch::Write RocksBatch::At(size_t number) const {
  ByteReader reader(std::string_view(writes_).substr(starts_[number]));
  const std::string_view key = reader.Sized();
  const size_t mark = reader.Varint();
  const auto kind = static_cast<Kind>(mark & 3);
  if (kind == Kind::kDeleted) return {key};
  const char* value = reader.rest().data();
  if (kind == Kind::kLent) {
    Address address;
    std::memcpy(address.data(), value, address.size());
    value = std::bit_cast<const char*>(address);
  }
  return {key, std::string_view(value, mark >> 2)};
}

void RocksBatch::Visit(Visitor visit) const {
  constexpr size_t kAhead = 8;  // Lent values lie all over memory.
  const auto key_of = [&](size_t number) {
    return ByteReader(std::string_view(writes_).substr(starts_[number])).Sized();
  };
  const std::vector<uint32_t> order = KeyOrder(size(), key_of);
  for (size_t i = 0; i < order.size(); ++i) {
    if (lent_bytes_ > 0 && i + kAhead < order.size()) {
      const std::string_view coming = At(order[i + kAhead]).value.value_or("");
      PrefetchBytes(coming.data(), coming.size());
    }
    const Write write = At(order[i]);
    if (i + 1 == order.size() || key_of(order[i + 1]) != write.key) visit(write.key, write.value);
  }
}

}  // namespace viewkeeper
