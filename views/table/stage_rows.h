#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/table/relation.h"

namespace viewkeeper {

// Encoded BagEntries of one copy each, in order.
class RowList {
 public:
  void Add(RowView row, bool failed);
  void AddEncoded(std::string_view entry);
  void Clear() {
    bytes_.clear();
    ends_.clear();
  }

  size_t size() const { return ends_.size(); }
  std::string_view operator[](size_t i) const {
    const size_t begin = i == 0 ? 0 : ends_[i - 1];
    return std::string_view(bytes_).substr(begin, ends_[i] - begin);
  }

 private:
  std::string bytes_;
  std::vector<size_t> ends_;
};

// The output of stages: a group for each stage key, whose entries are keyed by the rows' positions.
class StageRows : public Relation {
 public:
  using Relation::Relation;

  // Writes and announces only what differs. A row that merely moved is not announced.
  // Says whether anything did.
  bool Replace(std::string_view group_key, const RowList& rows);
  // What the last Replace() found.
  const RowList& old_rows() const { return old_rows_; }

 private:
  std::string_view PositionKey(size_t position);

  void AnnounceDifference(std::string_view group_key);

  RowList old_rows_;
  std::string key_;
  std::vector<std::string_view> removed_;
  std::vector<std::string_view> added_;
};

}  // namespace viewkeeper
