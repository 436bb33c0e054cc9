#include "views/table/group.h"

#include <utility>

namespace viewkeeper {
namespace {

constexpr size_t kListedBytes = 48;  // In its space's table and ring.

}  // namespace

Group::Group(GroupLedger& ledger, std::string store_key, std::string_view stored)
    : store_key_(std::move(store_key)), in_store_(!stored.empty()) {
  if (in_store_ && TagOf(stored) == ValueTag::kDirectory) {
    large_ = std::make_unique<LargeGroup>(ledger, store_key_, ReadDirectory(stored));
  } else if (in_store_) {
    whole_ = Chunk(stored.substr(1));
  }
}

int64_t Group::HeadBytes() const {
  return static_cast<int64_t>(sizeof(Group) + kListedBytes + store_key_.size() + whole_.memory_bytes());
}

void Group::Put(GroupLedger& ledger, std::string_view key, std::string_view value) {
  if (is_large()) {
    dirty_ = true;
    return large_->Put(key, value);
  }
  ledger.Change(whole_, dirty_, [&] {
    whole_.Put(key, value);
    if (whole_.entries().size() <= kChunkBytesMax) return;
    std::optional<Chunk> upper = whole_.Split();
    if (!upper) return;
    if (!large_) large_ = std::make_unique<LargeGroup>(ledger, store_key_, std::vector<std::string>());
    large_->AddPart("", std::move(whole_));
    std::string least_key(upper->FirstKey());
    large_->AddPart(std::move(least_key), std::move(*upper));
  });
}

void Group::Erase(GroupLedger& ledger, std::string_view key) {
  if (!is_large()) return ledger.Change(whole_, dirty_, [&] { whole_.Erase(key); });
  dirty_ = true;
  large_->Erase(key);
}

void Group::WriteOut(Store& store) {
  dirty_ = false;
  if (large_) large_->WriteOut();
  if (!is_large()) {
    large_.reset();
    if (!whole_.empty()) store.PutLent(store_key_, whole_.Stored(ValueTag::kWholeGroup)).OrThrow();
    if (whole_.empty() && in_store_) store.Delete(store_key_).OrThrow();
  }
  in_store_ = !empty();
}

}  // namespace viewkeeper
