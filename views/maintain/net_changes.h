#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>
#include <vector>

#include "views/base/arena.h"
#include "views/maintain/feed_format.h"

namespace viewkeeper {

// Folds all the changes to each key of each view into one. What exceeds the memory allowed waits in the store's open
// transaction. Storage faults are thrown.
//
//   space | varint view | key | number of the spill  ->  signed copies | change
class NetChanges {
 public:
  using Visitor = absl::FunctionRef<void(uint32_t view, std::string_view key, const RowChange&)>;

  NetChanges(Store& store, SpaceId space, size_t bytes_max) : store_(store), space_(space), bytes_max_(bytes_max) {}

  // Requires: no key of a view is a prefix of another.
  void Replace(uint32_t view, std::string_view key, const RowChange& change) { Add(view, key, change, 0); }
  // For a view without a key.
  void Count(uint32_t view, std::string_view row, bool adding);

  // Visits and removes all. A key that is as it was is left out; a counted row comes once for each copy that came or
  // went. The visitor may write to the store.
  void Drain(Visitor visit);

  bool IsHalfFull() const { return spills_ > 0 || bytes() > bytes_max_ / 2; }

 private:
  struct Item {
    std::string_view key;  // With the view.
    RowChange change;
    int64_t copies = 0;  // Of the counted row, which is both `before` and `after`.
  };

  void Add(uint32_t view, std::string_view key, const RowChange& change, int64_t copies);
  void Fold(const Item& item);
  void Spill();
  void DrainSpilled(Visitor visit);
  void VisitAndClear(Visitor visit);
  void Clear();
  size_t bytes() const;

  Store& store_;
  const SpaceId space_;
  const size_t bytes_max_;
  uint64_t spills_ = 0;
  size_t copied_bytes_ = 0;
  std::vector<Item> items_;
  absl::flat_hash_map<std::string_view, size_t> places_;
  Arena arena_;
  std::string key_;
  std::string row_key_;
};

}  // namespace viewkeeper
