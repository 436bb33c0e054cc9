#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"
#include "views/value/conventions.h"
#include "views/value/key_codec.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// Keys compare bytewise. They are not empty and do not start with 0xff, which a store may use for itself.
struct KeyRange {
  std::string begin;
  std::string end;  // Exclusive. Empty for no bound.
};

enum class Direction : uint8_t { kForward, kBackward };

class Cursor {
 public:
  virtual ~Cursor() = default;
  // Moves to the first or next entry, and says whether there is one. A fault is never taken for the end.
  virtual Result<bool> Next() = 0;
  // Valid until the next call of Next().
  virtual std::string_view key() const = 0;
  virtual std::string_view value() const = 0;
};

// Takes a key's place in a list, and its value if it exists. Returns false to stop, and may throw a Failure.
using ValueVisitor = absl::FunctionRef<bool(size_t, std::optional<std::string_view>)>;

// Values that have been asked for. A store may be reading them in the background.
class PendingValues {
 public:
  virtual ~PendingValues() = default;
  // Visits them in the order of their keys. Call it at most once.
  virtual Status Visit(ValueVisitor visit) = 0;
};

// One thread at a time. It outlives its cursors and pending values, of which several may be open at once.
class StoreReader {
 public:
  virtual ~StoreReader() = default;
  // Says whether the key exists; if so, replaces `value`.
  virtual Result<bool> Get(std::string_view key, std::string& value) = 0;
  // Get() for each key, which a store may do faster, at any time until they have been visited.
  // Requires: the keys ascend, none comes twice, and they outlive the result.
  virtual std::unique_ptr<PendingValues> GetMany(std::span<const std::string_view> keys);
  virtual std::unique_ptr<Cursor> Scan(const KeyRange& range, Direction direction) = 0;
};

// A view as a table for outside readers.
struct MirrorTable {
  std::string name;
  std::vector<Field> columns;
  std::optional<std::vector<uint32_t>> key;  // Absent if equal rows may repeat. Empty if there is at most one row.
  bool key_not_null = false;
  std::vector<std::vector<std::pair<uint32_t, SortOrder>>> indexes;
  bool is_next = false;  // It is being filled under another name, to take the place of the view's table.
};

// Typed copies of the views, written in the store's open transaction and never read by the engine.
class ViewMirror {
 public:
  virtual ~ViewMirror() = default;
  // Creates the tables that do not exist yet. A list of next ones adds to the latest list of others.
  virtual Status Declare(const std::vector<MirrorTable>& tables, const Conventions& conventions) = 0;
  // An empty `before` inserts; an empty `after` deletes one such row. With both, the rows have the same key.
  virtual Status Replace(size_t table, RowView before, RowView after) = 0;

  // Fails as Declare() would on names that cannot be used, but writes nothing.
  virtual Status Check(const std::vector<MirrorTable>& /*tables*/) { return {}; }
  virtual Result<bool> HasNext(const std::string& /*view*/) { return true; }
  // Sets the table aside for Sweep(), if it exists. Declare() must follow, as it must Promote().
  virtual Status Retire(const std::string& /*view*/, bool /*is_next*/) { return {}; }
  // Gives the next table the view's name. Requires: no table has that.
  virtual Status Promote(const std::string& /*view*/) { return {}; }
  // Deletes a little of what was retired, and says whether there was any.
  virtual Result<bool> Sweep() { return false; }
};

// Ordered bytes with one writer and atomic commits. A transaction is always open, and may be larger than memory.
// After a failed write every later one fails too. Only Snapshot() and SizeOnDisk() may be called from other threads.
class Store {
 public:
  virtual ~Store() = default;  // Abandons what is not committed. Requires: no snapshot is alive.

  // Fastest in ascending order of keys.
  virtual Status Put(std::string_view key, std::string_view value) = 0;
  virtual Status Delete(std::string_view key) = 0;
  // Put() that need not copy the value. Requires: it stays as it is until the next Flush() or Commit().
  virtual Status PutLent(std::string_view key, std::string_view value) { return Put(key, value); }

  // Makes the writes so far visible to writer_view(), and to nobody else.
  virtual Status Flush() = 0;

  // Makes the transaction durable, then visible to new snapshots. A crash keeps all of it or none.
  virtual Status Commit() = 0;

  // The size of the last commit, in pieces, lent values apart. What goes beyond one is written twice.
  // 0 for a store that has no pieces.
  virtual double last_commit_pieces() const { return 0; }

  // Sees all that was committed or flushed. A key written since reads as either its old or its new value.
  // Its cursors must be closed before the next write.
  virtual StoreReader& writer_view() = 0;

  // The last commit, unchanging. Cheap enough to take for each request.
  virtual Result<std::unique_ptr<StoreReader>> Snapshot() = 0;

  // Null for a store that keeps none.
  virtual ViewMirror* mirror() = 0;

  // Asks that Scrub() be able to do its work on what is deleted from now on, which makes writes dearer.
  virtual Status PrepareToScrub() { return {}; }

  // Gives back the space of all that was deleted or overwritten before the call, and leaves none of it in any file.
  // Unless told to wait, it may return false and go on in the background; then call it until it returns true.
  // Requires: nothing has been written since the last commit.
  virtual Result<bool> Scrub(bool /*wait*/) { return true; }

  virtual uint64_t SizeOnDisk() const = 0;
};

}  // namespace viewkeeper
