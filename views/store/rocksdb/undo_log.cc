#include "views/store/rocksdb/undo_log.h"

#include <optional>
#include <vector>

#include "views/base/bytes.h"
#include "views/base/crash_point.h"
#include "views/store/reserved_keys.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kStateKey = "\xffs";
constexpr std::string_view kUndoKeys = "\xffu";
constexpr size_t kTransactionBytes = 8;
constexpr size_t kPrefixBytes = kUndoKeys.size() + kTransactionBytes;
constexpr char kOpen = 'o';
constexpr char kCommitted = 'c';
constexpr char kAbsent = 0;
constexpr char kPresent = 1;

struct State {
  bool is_open = false;
  std::string transaction;  // Empty if there are no undo records.
};

State ReadState(const RocksDatabase& database) {
  std::string bytes;
  if (!database.Get(nullptr, kStateKey, bytes)) return {};
  if (bytes.size() != 1 + kTransactionBytes || (bytes[0] != kOpen && bytes[0] != kCommitted)) {
    Throw(sqlstate::kCorruption, "the store in {} has an unreadable transaction state", database.path());
  }
  return {.is_open = bytes[0] == kOpen, .transaction = bytes.substr(1)};
}

std::string NameTransaction(uint64_t sequence) {
  std::string name;
  for (size_t i = kTransactionBytes; i-- > 0;) name.push_back(static_cast<char>(sequence >> (8 * i)));
  return name;
}

std::string PrefixOf(const std::string& transaction) { return std::string(kUndoKeys) + transaction; }

std::optional<std::string_view> SavedValue(std::string_view record) {
  ByteReader reader(record);
  if (reader.Byte() == kAbsent) return std::nullopt;
  return reader.rest();
}

// Merges the latest entries with the undo records, which win.
class UndoneCursor final : public Cursor {
 public:
  UndoneCursor(std::unique_ptr<Cursor> latest, std::unique_ptr<Cursor> undo, Direction direction)
      : latest_{std::move(latest)}, undo_{std::move(undo)}, direction_(direction) {}

  Result<bool> Next() override {
    return Catch([&] {
      while (true) {
        latest_.Refill();
        undo_.Refill();
        if (!latest_.valid && !undo_.valid) return false;
        const int order = Order();
        latest_.used = order <= 0;
        undo_.used = order >= 0;
        if (!undo_.used || SavedValue(undo_.cursor->value())) return true;
      }
    });
  }

  std::string_view key() const override { return undo_.used ? undo_key() : latest_.cursor->key(); }
  std::string_view value() const override {
    return undo_.used ? undo_.cursor->value().substr(1) : latest_.cursor->value();
  }

 private:
  struct Side {
    std::unique_ptr<Cursor> cursor;
    bool valid = false;
    bool used = true;

    void Refill() {
      if (used) valid = cursor->Next().OrThrow();
      used = false;
    }
  };

  std::string_view undo_key() const { return undo_.cursor->key().substr(kPrefixBytes); }

  // Negative if the latest entry comes first, and positive if the undo record does.
  int Order() const {
    if (!undo_.valid) return -1;
    if (!latest_.valid) return 1;
    const std::string_view key = latest_.cursor->key();
    return direction_ == Direction::kForward ? key.compare(undo_key()) : undo_key().compare(key);
  }

  Side latest_;
  Side undo_;
  Direction direction_;
};

class LastCommitReader final : public StoreReader {
 public:
  explicit LastCommitReader(std::unique_ptr<RocksDatabase> database) : database_(std::move(database)) {
    if (const State state = ReadState(*database_); state.is_open) prefix_ = PrefixOf(state.transaction);
  }

  Result<bool> Get(std::string_view key, std::string& value) override {
    return Catch([&] {
      std::string record;
      if (prefix_.empty() || !database_->Get(nullptr, prefix_ + std::string(key), record)) {
        return database_->Get(nullptr, key, value);
      }
      const std::optional<std::string_view> saved = SavedValue(record);
      if (saved) value = *saved;
      return saved.has_value();
    });
  }

  std::unique_ptr<Cursor> Scan(const KeyRange& range, Direction direction) override {
    const KeyRange keys = WithoutReserved(range);
    std::unique_ptr<Cursor> latest = database_->Scan(nullptr, keys, direction);
    if (prefix_.empty()) return latest;
    return std::make_unique<UndoneCursor>(
        std::move(latest), database_->Scan(nullptr, {prefix_ + keys.begin, prefix_ + keys.end}, direction), direction);
  }

 private:
  std::unique_ptr<RocksDatabase> database_;
  std::string prefix_;  // Of the open transaction's undo records. Empty if there is none.
};

}  // namespace

UndoLog::UndoLog(RocksDatabase& database, size_t batch_bytes) : database_(database), batch_bytes_(batch_bytes) {
  const State state = ReadState(database_);
  transaction_ = state.transaction;
  if (is_open()) Close(/*restore=*/state.is_open);
}

void UndoLog::WritePiece(RocksBatch& piece, const RocksDatabase::Snapshot& committed) {
  RocksBatch records(batch_bytes_);
  if (!is_open()) {
    transaction_ = NameTransaction(database_.sequence());
    records.Put(kStateKey, kOpen + transaction_);
  }
  // A key that several pieces write is saved each time, but always with the same, committed value.
  std::string undo_key = PrefixOf(transaction_);
  std::string record;
  std::vector<std::string_view> keys;
  keys.reserve(piece.size());
  piece.Visit([&](std::string_view key, std::optional<std::string_view> /*value*/) { keys.push_back(key); });
  const auto save = [&](size_t i, std::optional<std::string_view> value) {
    if (records.bytes() >= batch_bytes_) database_.Write(records);
    undo_key.resize(kPrefixBytes);
    record.assign(1, value ? kPresent : kAbsent).append(value.value_or(""));
    records.Put(undo_key.append(keys[i]), record);
    return true;
  };
  database_.GetMany(committed, keys)->Visit(save).OrThrow();
  database_.Write(records);
  CrashPoint("undo.records_written");
  database_.Write(piece);
  CrashPoint("undo.piece_written");
}

void UndoLog::Commit(RocksBatch& last_piece) {
  last_piece.Put(kStateKey, kCommitted + transaction_);
  database_.Write(last_piece);
  CrashPoint("undo.committed");
  Close(/*restore=*/false);
}

void UndoLog::Close(bool restore) {
  const std::string prefix = PrefixOf(transaction_);
  KeyRange left{prefix, PrefixEnd(prefix)};
  RocksBatch batch(batch_bytes_);
  for (bool more = true; more;) {
    // A new cursor for each batch, since an old one would keep full memtables alive.
    std::unique_ptr<Cursor> cursor = database_.Scan(nullptr, left, Direction::kForward);
    while ((more = cursor->Next().OrThrow()) && (batch.empty() || batch.bytes() < batch_bytes_)) {
      batch.Delete(cursor->key());
      if (!restore) continue;
      const std::string_view key = cursor->key().substr(kPrefixBytes);
      const std::optional<std::string_view> saved = SavedValue(cursor->value());
      saved ? batch.Put(key, *saved) : batch.Delete(key);
    }
    if (more) {
      left.begin = cursor->key();
    } else {
      batch.Delete(kStateKey);
    }
    cursor.reset();
    database_.Write(batch);
    if (more) restore ? CrashPoint("recovery.partly_undone") : CrashPoint("undo.partly_cleared");
  }
  transaction_.clear();
}

std::unique_ptr<StoreReader> ReadLastCommit(std::unique_ptr<RocksDatabase> database) {
  return std::make_unique<LastCommitReader>(std::move(database));
}

}  // namespace viewkeeper
