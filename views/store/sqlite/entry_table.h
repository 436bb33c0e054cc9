#pragma once

#include <array>
#include <vector>

#include "views/store/sqlite/connection.h"
#include "views/store/store.h"

namespace viewkeeper {

// Starts the name of every table and index that is not a view's own table.
inline constexpr std::string_view kReservedNamePrefix = "_viewkeeper";

// The table of ordered bytes, as one connection sees it. Each entry has a checksum, which also covers it while it
// lies in the log, where pages are checked only at the start.
class EntryTable final : public StoreReader {
 public:
  // False for an empty database. Throws if it is another program's.
  static bool Exists(SqliteConnection& connection);
  static void Create(SqliteConnection& connection);

  explicit EntryTable(SqliteConnection& connection);

  Result<bool> Get(std::string_view key, std::string& value) override;
  std::unique_ptr<Cursor> Scan(const KeyRange& range, Direction direction) override;

  // Both throw a Failure.
  void Put(std::string_view key, std::string_view value);
  void Delete(std::string_view key);

 private:
  class EntryCursor;

  // Requires: `statement` is on a row whose first columns are the value and the checksum.
  std::string_view CheckedValue(std::string_view key, SqliteStatement& statement) const;

  SqliteConnection& connection_;
  SqliteStatement get_;
  SqliteStatement put_;
  SqliteStatement delete_;
  std::array<std::vector<SqliteStatement>, 2> idle_scans_;  // For each direction.
};

}  // namespace viewkeeper
