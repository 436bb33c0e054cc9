#include "views/exec/sorter.h"

namespace viewkeeper {
namespace {

std::vector<SortKey> Concatenated(std::vector<SortKey> first, const std::vector<SortKey>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

int CompareInOrder(const Type& type, SortOrder order, Value left, Value right) {
  if (left.is_null() || right.is_null()) {
    const int nulls_last = static_cast<int>(left.is_null()) - static_cast<int>(right.is_null());
    return order.nulls_first ? -nulls_last : nulls_last;
  }
  return order.descending ? Compare(type, right, left) : Compare(type, left, right);
}

Sorter::Sorter(Machine& machine, std::vector<SortKey> columns, size_t key_count)
    : machine_(machine), columns_(std::move(columns)), key_count_(key_count), width_(columns_.size()) {}

Sorter::Sorter(Machine& machine, const Block& block, const std::vector<SortKey>& partition,
               const std::vector<SortKey>& order)
    : machine_(machine),
      columns_(block.one_partition ? order : Concatenated(partition, order)),
      key_count_(columns_.size()),
      partition_size_(key_count_ - order.size()),
      carried_(block.carried),
      width_(columns_.size() + carried_.size()) {}

void Sorter::Clear() {
  values_.clear();
  order_.clear();
  if (bytes_) bytes_->Reset();
}

void Sorter::Add() {
  for (const SortKey& key : columns_) values_.push_back(machine_(key.value));
  for (const Slot slot : carried_) values_.push_back(machine_[slot]);
  order_.push_back(order_.size());
  if (machine_.host != nullptr) KeepLastRow();
}

void Sorter::KeepLastRow() {
  if (!bytes_) bytes_ = std::make_unique<Arena>();
  for (Value& value : std::span(values_).last(width_)) value = value.CopyTo(*bytes_);
  holding_.Set(bytes_->bytes_reserved() + values_.capacity() * sizeof(Value) + order_.capacity() * sizeof(size_t));
}

void Sorter::Truncate(size_t count) {
  Sort();
  const std::vector<Value> values = std::exchange(values_, {});
  const std::vector<size_t> order = std::exchange(order_, {});
  const std::unique_ptr<Arena> bytes = std::move(bytes_);
  for (const size_t row : std::span(order).first(count)) {
    const RowView kept = RowView(values).subspan(row * width_, width_);
    values_.insert(values_.end(), kept.begin(), kept.end());
    order_.push_back(order_.size());
    KeepLastRow();
  }
}

void Sorter::KeepFirst() {
  Add();
  if (size() == 1) return;
  if (CompareRows(1, 0, key_count_) < 0) std::ranges::copy(RowAt(1), values_.begin());
  values_.resize(width_);
  order_.pop_back();
}

int Sorter::CompareRows(size_t left, size_t right, size_t key_count) const {
  for (size_t i = 0; i < key_count; ++i) {
    const int order = CompareInOrder(columns_[i].value->type, columns_[i].order, values_[left * width_ + i],
                                     values_[right * width_ + i]);
    if (order != 0) return order;
  }
  return 0;
}

void Sorter::Sort() {
  if (key_count_ == 0) return;
  std::ranges::sort(order_, [&](size_t left, size_t right) {
    machine_.Tick();
    const int order = CompareRows(left, right, key_count_);
    return order != 0 ? order < 0 : left < right;
  });
}

void Sorter::Restore(size_t position) {
  machine_.Tick();
  const RowView row = RowAt(order_[position]).subspan(columns_.size());
  for (size_t i = 0; i < carried_.size(); ++i) machine_[carried_[i]] = row[i];
}

size_t Sorter::RunEnd(size_t begin, size_t key_count) const {
  size_t end = begin + 1;
  while (end < size() && CompareRows(order_[begin], order_[end], key_count) == 0) ++end;
  return end;
}

}  // namespace viewkeeper
