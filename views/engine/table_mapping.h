#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "views/maintain/change.h"
#include "views/maintain/history.h"

namespace viewkeeper {

// How the rows of a table in one layout become those of the same table in another. Their keys stay as they are.
struct TableMapping {
  uint32_t source = 0;                           // The table's position among the earlier layouts.
  std::vector<std::optional<uint32_t>> columns;  // For each column, its earlier position, if its values can be had.
  bool keeps_columns = false;                    // A row's bytes are the same in both.
  bool keeps_group = false;
  bool reads_events_alike = false;  // Decoding for the earlier layout takes every event that this one would.

  // Absent if the table is not among `from`, or has another key there.
  static std::optional<TableMapping> Find(std::span<const TableLayout> from, const TableLayout& to);

  // Replaces `out`, with `missing` for the columns that cannot be had. Says whether a value is a placeholder.
  bool MapRow(std::string_view row, Value missing, std::string& out) const;
  void MapOrigins(std::vector<Inherited>& origins) const;
};

// What stands for a column that was never stored. Reading it is an error, so that it passes for no NULL.
Value UnknownValue();

// Converts batches that were decoded for the layouts of an earlier schema.
class BatchAdapter {
 public:
  // Requires: every column of `to` can be had from `from`. Both outlive it.
  BatchAdapter(std::span<const TableLayout> from, std::span<const TableLayout> to);

  bool Takes(const ChangeBatch& batch) const { return batch.tables().data() == from_.data(); }
  bool is_needless() const { return is_needless_; }
  // Its origins and changes. The result is valid until the next call, and while `batch` is.
  const ChangeBatch& Adapt(const ChangeBatch& batch);

 private:
  std::span<const TableLayout> from_;
  std::vector<uint32_t> targets_;  // For each table of `from_`.
  std::vector<TableMapping> mappings_;
  bool is_needless_;
  ChangeBatch adapted_;
  std::string row_;
};

}  // namespace viewkeeper
