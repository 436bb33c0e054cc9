#pragma once

#include <memory>
#include <vector>

#include "views/exec/machine.h"

namespace viewkeeper {

int CompareInOrder(const Type& type, SortOrder order, Value left, Value right);

// Holds rows of the frame, and hands them back sorted. Equal rows keep the order in which they came, which is that of
// their primary keys, so every replica breaks ties alike.
class Sorter {
 public:
  // Evaluates `columns` for each row, and sorts on the first `key_count` of them.
  Sorter(Machine& machine, std::vector<SortKey> columns, size_t key_count);
  // Sorts on `partition` and then `order`, and keeps the block's carried slots.
  Sorter(Machine& machine, const Block& block, const std::vector<SortKey>& partition,
         const std::vector<SortKey>& order);

  void Clear();
  void Add();
  // Like Add(), but keeps only the row that sorts first.
  void KeepFirst();
  void Sort();
  // Drops all but the `count` rows that sort first. Requires: a host.
  void Truncate(size_t count);

  size_t size() const { return order_.size(); }
  // The rest take positions in sorted order.
  void Restore(size_t position);
  RowView ValuesAt(size_t position) const { return RowAt(order_[position]).first(columns_.size()); }
  size_t PartitionEnd(size_t begin) const { return RunEnd(begin, partition_size_); }
  size_t PeersEnd(size_t begin) const { return RunEnd(begin, key_count_); }

 private:
  void KeepLastRow();
  RowView RowAt(size_t row) const { return RowView(values_).subspan(row * width_, width_); }
  int CompareRows(size_t left, size_t right, size_t key_count) const;
  size_t RunEnd(size_t begin, size_t key_count) const;

  Machine& machine_;
  std::vector<SortKey> columns_;
  size_t key_count_;
  size_t partition_size_ = 0;
  std::vector<Slot> carried_;
  size_t width_;
  std::vector<Value> values_;
  std::vector<size_t> order_;
  std::unique_ptr<Arena> bytes_;  // Of the values, for a host.
  Holding holding_{machine_.host};
};

}  // namespace viewkeeper
