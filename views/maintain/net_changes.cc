#include "views/maintain/net_changes.h"

#include <cstdlib>

#include "views/base/big_endian.h"
#include "views/table/group_format.h"

namespace viewkeeper {
namespace {

constexpr size_t kItemOverheadBytes = 160;
constexpr size_t kItemsKeptMax = 1024;

}  // namespace

void NetChanges::Count(uint32_t view, std::string_view row, bool adding) {
  row_key_.clear();
  AppendSized(row, row_key_);
  Add(view, row_key_, {row, row}, adding ? 1 : -1);
}

void NetChanges::Add(uint32_t view, std::string_view key, const RowChange& change, int64_t copies) {
  key_.clear();
  AppendVarint(view, key_);
  Fold({key_.append(key), change, copies});
  if (bytes() > bytes_max_) Spill();
}

void NetChanges::Fold(const Item& item) {
  const auto copy = [&](std::string_view bytes) {
    copied_bytes_ += bytes.size();
    return arena_.Copy(bytes);
  };
  const auto place = places_.lazy_emplace(item.key, [&](const auto& construct) {
    items_.push_back({copy(item.key), {.before = copy(item.change.before)}});
    construct(items_.back().key, items_.size() - 1);
  });
  Item& held = items_[place->second];
  held.change.after = item.change.after == held.change.before ? held.change.before : copy(item.change.after);
  held.change.failed = item.change.failed;
  held.copies += item.copies;
}

void NetChanges::Spill() {
  std::string value;
  for (const Item& item : items_) {
    std::string key = SpaceKey(space_, item.key);
    AppendBigEndian<kKeyNumberBytes>(spills_, key);
    value.clear();
    AppendSigned(item.copies, value);
    item.change.Append(value);
    store_.Put(key, value).OrThrow();
  }
  ++spills_;
  Clear();
}

void NetChanges::Drain(Visitor visit) {
  if (spills_ > 0) return DrainSpilled(visit);
  VisitAndClear(visit);
}

// A key's spills lie side by side, oldest first, and are folded again a page at a time.
void NetChanges::DrainSpilled(Visitor visit) {
  Spill();
  spills_ = 0;
  store_.Flush().OrThrow();
  KeyRange range = SpaceRange(space_);
  std::vector<std::string> read;
  std::string scratch;
  for (bool more = true; more; read.clear()) {
    auto cursor = store_.writer_view().Scan(range, Direction::kForward);
    while ((more = cursor->Next().OrThrow())) {
      std::string_view key = cursor->key().substr(kSpacePrefixBytes);
      key.remove_suffix(kKeyNumberBytes);
      if (!items_.empty() && key != items_.back().key && bytes() > bytes_max_ / 2) break;
      ByteReader value(cursor->value());
      const int64_t copies = value.Signed();
      Fold({key, RowChange::Read(value.rest(), scratch), copies});
      read.emplace_back(cursor->key());
    }
    if (more) range.begin = cursor->key();
    cursor.reset();
    for (const std::string& key : read) store_.Delete(key).OrThrow();
    VisitAndClear(visit);
  }
}

void NetChanges::VisitAndClear(Visitor visit) {
  if (items_.empty()) return;
  for (const Item& item : items_) {
    ByteReader key(item.key);
    const auto view = static_cast<uint32_t>(key.Varint());
    const RowChange& change = item.change;
    if (change.before != change.after) visit(view, key.rest(), change);
    for (int64_t copy = 0; copy < std::abs(item.copies); ++copy) {
      visit(view, key.rest(), item.copies > 0 ? RowChange{.after = change.after} : RowChange{.before = change.before});
    }
  }
  Clear();
}

void NetChanges::Clear() {
  items_.clear();
  if (items_.capacity() > kItemsKeptMax) items_.shrink_to_fit();
  places_.clear();
  arena_.Reset();
  copied_bytes_ = 0;
}

size_t NetChanges::bytes() const { return copied_bytes_ + items_.size() * kItemOverheadBytes; }

}  // namespace viewkeeper
