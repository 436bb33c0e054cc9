#include <map>
#include <mutex>
#include <utility>

#include "views/store/open_store.h"
#include "views/store/reserved_keys.h"

namespace viewkeeper {
namespace {

using Entries = std::map<std::string, std::string, std::less<>>;
using Writes = std::map<std::string, std::optional<std::string>>;

void Apply(const Writes& writes, Entries& entries) {
  for (const auto& [key, value] : writes) {
    if (value) {
      entries[key] = *value;
    } else {
      entries.erase(key);
    }
  }
}

class MemoryCursor final : public Cursor {
 public:
  MemoryCursor(const Entries& entries, const KeyRange& range, Direction direction)
      : begin_(entries.lower_bound(range.begin)), end_(entries.lower_bound(range.end)), direction_(direction) {}

  Result<bool> Next() override {
    if (begin_ == end_) return false;
    current_ = direction_ == Direction::kForward ? begin_++ : --end_;
    return true;
  }
  std::string_view key() const override { return current_->first; }
  std::string_view value() const override { return current_->second; }

 private:
  Entries::const_iterator begin_;
  Entries::const_iterator end_;
  Entries::const_iterator current_;
  Direction direction_;
};

class MemoryReader final : public StoreReader {
 public:
  explicit MemoryReader(std::shared_ptr<const Entries> entries) : entries_(std::move(entries)) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    const auto found = entries_->find(key);
    if (found == entries_->end()) return false;
    value = found->second;
    return true;
  }

  std::unique_ptr<Cursor> Scan(const KeyRange& range, Direction direction) override {
    return std::make_unique<MemoryCursor>(*entries_, WithoutReserved(range), direction);
  }

 private:
  std::shared_ptr<const Entries> entries_;
};

// Shows each write as late as the contract allows, so that a caller who forgets to flush is found out.
class MemoryStore final : public Store {
 public:
  Status Put(std::string_view key, std::string_view value) override { return Write(key, std::string(value)); }
  Status Delete(std::string_view key) override { return Write(key, std::nullopt); }

  Status Flush() override {
    Apply(unflushed_, *flushed_);
    unflushed_.merge(uncommitted_);  // Keeps the newer write of a key.
    uncommitted_ = std::exchange(unflushed_, {});
    return {};
  }

  Status Commit() override {
    RETURN_IF_ERROR(Flush());
    const std::lock_guard lock(mutex_);
    Apply(std::exchange(uncommitted_, {}), committed_);
    published_.reset();
    return {};
  }

  StoreReader& writer_view() override { return writer_view_; }

  Result<std::unique_ptr<StoreReader>> Snapshot() override {
    const std::lock_guard lock(mutex_);
    if (!published_) published_ = std::make_shared<const Entries>(committed_);
    return std::unique_ptr<StoreReader>(std::make_unique<MemoryReader>(published_));
  }

  ViewMirror* mirror() override { return nullptr; }
  uint64_t SizeOnDisk() const override { return 0; }

 private:
  Status Write(std::string_view key, std::optional<std::string> value) {
    CheckNotReserved(key);
    unflushed_[std::string(key)] = std::move(value);
    return {};
  }

  Writes unflushed_;
  Writes uncommitted_;
  std::shared_ptr<Entries> flushed_ = std::make_shared<Entries>();
  MemoryReader writer_view_{flushed_};

  std::mutex mutex_;  // Guards the members below.
  Entries committed_;
  std::shared_ptr<const Entries> published_;  // A copy of committed_, made for its first snapshot.
};

}  // namespace

std::unique_ptr<Store> MakeMemoryStore() { return std::make_unique<MemoryStore>(); }

}  // namespace viewkeeper
