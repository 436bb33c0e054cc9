#include "views/store/sqlite/entry_table.h"

#include <xxhash.h>

#include <optional>

#include "views/store/damage.h"
#include "views/store/reserved_keys.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kApplicationId = "1447773520";  // "VKEP", in the file's header.

int32_t Checksum(std::string_view key, std::string_view value) {
  return static_cast<int32_t>(XXH3_64bits(key.data(), key.size()) * 31 + XXH3_64bits(value.data(), value.size()));
}

}  // namespace

class EntryTable::EntryCursor final : public Cursor {
 public:
  EntryCursor(EntryTable& table, KeyRange range, Direction direction)
      : table_(table), range_(std::move(range)), direction_(direction) {}

  ~EntryCursor() override {
    if (!statement_) return;
    statement_->Reset();
    idle().push_back(std::move(*statement_));
  }

  Result<bool> Next() override {
    // Stepping once more would start the scan again.
    if (more_.ok() && *more_) more_ = Catch([&] { return Step(); });
    return more_;
  }

  std::string_view key() const override { return key_; }
  std::string_view value() const override { return value_; }

 private:
  std::vector<SqliteStatement>& idle() { return table_.idle_scans_[static_cast<size_t>(direction_)]; }

  SqliteStatement TakeStatement() {
    if (idle().empty()) {
      return table_.connection_.Prepare(
          fmt::format("SELECT value, checksum, key FROM _viewkeeper_store WHERE key >= ?1 AND key < ?2 ORDER BY key {}",
                      direction_ == Direction::kForward ? "ASC" : "DESC"));
    }
    SqliteStatement statement = std::move(idle().back());
    idle().pop_back();
    return statement;
  }

  bool Step() {
    if (!statement_) {
      statement_ = TakeStatement();
      statement_->BindBlob(1, range_.begin);
      statement_->BindBlob(2, range_.end);
    }
    if (!statement_->Step()) return false;
    key_ = statement_->Bytes(2);
    value_ = table_.CheckedValue(key_, *statement_);
    return true;
  }

  EntryTable& table_;
  KeyRange range_;
  Direction direction_;
  std::optional<SqliteStatement> statement_;
  Result<bool> more_ = true;
  std::string_view key_;
  std::string_view value_;
};

bool EntryTable::Exists(SqliteConnection& connection) {
  if (connection.QueryText("PRAGMA application_id") == kApplicationId) return true;
  if (connection.QueryText("SELECT count(*) FROM sqlite_master") == "0") return false;
  Throw(MakeError(sqlstate::kWrongState, "{} is another program's database", connection.path())
            .WithHint("give --data another folder"));
}

// Not WITHOUT ROWID: an index of bare keys stays in the cache, and finds that a key is absent four times as fast.
void EntryTable::Create(SqliteConnection& connection) {
  connection.Execute(fmt::format("PRAGMA application_id = {}", kApplicationId));
  connection.Execute("CREATE TABLE _viewkeeper_store (key BLOB PRIMARY KEY, checksum INTEGER, value BLOB)");
}

// OR FAIL spares SQLite the journal that it would keep to undo a single statement.
EntryTable::EntryTable(SqliteConnection& connection)
    : connection_(connection),
      get_(connection.Prepare("SELECT value, checksum FROM _viewkeeper_store WHERE key = ?1")),
      put_(connection.Prepare("INSERT OR FAIL INTO _viewkeeper_store VALUES (?1, ?2, ?3) "
                              "ON CONFLICT (key) DO UPDATE SET checksum = ?2, value = ?3")),
      delete_(connection.Prepare("DELETE FROM _viewkeeper_store WHERE key = ?1")) {}

Result<bool> EntryTable::Get(std::string_view key, std::string& value) {
  return Catch([&] {
    get_.BindBlob(1, key);
    if (!get_.Step()) return false;
    value = CheckedValue(key, get_);
    get_.Reset();
    return true;
  });
}

std::unique_ptr<Cursor> EntryTable::Scan(const KeyRange& range, Direction direction) {
  return std::make_unique<EntryCursor>(*this, WithoutReserved(range), direction);
}

void EntryTable::Put(std::string_view key, std::string_view value) {
  put_.BindBlob(1, key);
  put_.BindInteger(2, Checksum(key, value));
  put_.BindBlob(3, value);
  put_.Run();
}

void EntryTable::Delete(std::string_view key) {
  delete_.BindBlob(1, key);
  delete_.Run();
}

std::string_view EntryTable::CheckedValue(std::string_view key, SqliteStatement& statement) const {
  const std::string_view value = statement.Bytes(0);
  if (statement.Integer(1) != Checksum(key, value)) [[unlikely]] {
    statement.Reset();
    Throw(DamageError(connection_.path(), "an entry does not match its checksum"));
  }
  return value;
}

}  // namespace viewkeeper
