#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/source/postgres.h"
#include "views/engine/view_reader.h"

namespace viewkeeper {

// Reads one view from the source and from the store in a form in which equal rows have equal bytes. Methods throw a
// Failure.
//
//   cells = each column's to_jsonb() text, sized
//   key   = the key's values in the row codec, or the cells if the view has no key
class ViewSides {
 public:
  using Visitor = absl::FunctionRef<void(std::string_view key, std::string_view cells)>;
  using Keys = std::span<const std::string>;

  // `query` is the view's SELECT for the source.
  ViewSides(size_t index, ViewInfo info, Conventions conventions, std::string query);

  size_t index() const { return index_; }  // Among the store's views.

  // With `keys`, these visit at least the rows that have them.
  void ReadSource(Postgres& source, Keys keys, Visitor visit) const;
  // Returns how many errors the store holds for the view, if it read them all. A wanted key's error is its only cell.
  int64_t ReadStore(ViewReader& store, Keys keys, Visitor visit) const;

  // As in `id=7, kind="x"`.
  std::string DescribeKey(std::string_view key) const;
  // What tells the cells of two different rows apart. Empty cells stand for no row.
  std::string DescribeDifference(std::string_view source_cells, std::string_view store_cells) const;

 private:
  std::string Filter(Keys keys) const;
  void AppendCells(RowView row, std::string& cells) const;

  size_t index_;
  ViewInfo info_;
  Conventions conventions_;
  std::string query_;
};

}  // namespace viewkeeper
