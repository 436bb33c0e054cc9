#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "views/plan/plan.h"

namespace viewkeeper {

// How a view is stored for readers.
//
//   rows:      a group for each key, of BagEntries. A view without a key uses all its columns as one.
//   an index:  space | index key | view key -> view key
//   errors:    space | view key             -> nothing; the key's group holds the error
//   unplaced:  a group for each view, in kUnplacedErrorSpace: error -> BagEntry
//
// A key is in error if its group has a row with an error value, or, in a view with a key, more than one row. Such a
// key is in no index. An unplaced error is one whose key is not known, so any read might include it.

// `errors` is the view's own space for errors, which stays the same whatever views come and go.
std::string UnplacedErrorsKey(SpaceId errors);

struct ViewCounts {
  int64_t rows = 0;
  int64_t key_errors = 0;
  int64_t unplaced_errors = 0;

  friend bool operator==(const ViewCounts&, const ViewCounts&) = default;
};

// The columns by which its rows are stored.
std::vector<uint32_t> StorageKey(const std::optional<std::vector<uint32_t>>& key, size_t column_count);

}  // namespace viewkeeper
