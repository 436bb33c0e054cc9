#include "views/store/rocksdb/batch.h"

#include "views/base/bytes.h"
#include "views/store/key_order.h"

namespace viewkeeper {

// Reserved pages cost nothing until they are written, whereas growing would hold two copies.
RocksBatch::RocksBatch(size_t bytes_expected) { writes_.reserve(bytes_expected + bytes_expected / 4); }

void RocksBatch::Add(std::string_view key, size_t mark, std::string_view value) {
  starts_.push_back(writes_.size());
  AppendSized(key, writes_);
  AppendVarint(mark, writes_);
  writes_.append(value);
}

void RocksBatch::Clear() {
  writes_.clear();
  starts_.clear();
}

void RocksBatch::Visit(Visitor visit) const {
  const auto reader_at = [&](size_t write) { return ByteReader(std::string_view(writes_).substr(starts_[write])); };
  const std::vector<uint32_t> order = KeyOrder(size(), [&](size_t write) { return reader_at(write).Sized(); });
  for (size_t i = 0; i < order.size(); ++i) {
    ByteReader reader = reader_at(order[i]);
    const std::string_view key = reader.Sized();
    if (i + 1 < order.size() && reader_at(order[i + 1]).Sized() == key) continue;
    const size_t mark = reader.Varint();
    visit(key, mark == 0 ? std::nullopt : std::optional(reader.Take(mark - 1)));
  }
}

}  // namespace viewkeeper
