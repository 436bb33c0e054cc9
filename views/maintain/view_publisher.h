#pragma once

#include <string>
#include <vector>

#include "views/maintain/change_recorder.h"
#include "views/maintain/view_format.h"
#include "views/table/bag.h"
#include "views/table/database.h"

namespace viewkeeper {

// Keeps what readers see of one view in step with its last stage: rows by key, indexes, errors, the store's mirror
// and the record of its changes.
class ViewPublisher : public RowListener {
 public:
  ViewPublisher(Database& database, uint32_t view, ViewCounts& counts, ChangeRecorder& recorder);

  // Whether the stage's groups are the view's, so that the stage calls OnReplace() and nothing is stored twice.
  bool shares_groups() const { return planned_.rows == database_.plan().relations[planned_.relation].space; }
  void OnReplace(std::string_view key, const RowList& before, const RowList& after);

  void OnChange(const RowImage* before, const RowImage* after) override;

  // `error` is an error value.
  void CountUnplaced(Value error, bool adding);
  bool has_errors() const { return counts_.key_errors + counts_.unplaced_errors > 0; }

 private:
  // What a reader finds under one key.
  struct Shown {
    bool is_error = false;
    bool has_row = false;
    std::string bytes;
    std::vector<Value> values;  // Empty unless there is a row.

    void Set(size_t rows, std::string_view first_entry);
  };

  bool Place(const RowImage& row, std::string& key, bool adding);
  void CountKeyless(const RowImage& row, bool adding);
  void CountKeyed(std::string_view key, const RowImage* before, const RowImage* after);
  void Peek(Group& group, Shown& shown);
  void Publish(std::string_view key);
  void UpdateIndexes(std::string_view key, RowView before, RowView after);

  Database& database_;
  uint32_t id_;
  const ViewPlan& planned_;
  const View& view_;
  ViewCounts& counts_;
  ChangeRecorder& recorder_;
  Store& store_;
  GroupSpace& rows_;
  std::vector<uint32_t> storage_key_;
  BagWriter bag_;
  Shown before_;
  Shown after_;
  std::string old_key_;
  std::string new_key_;
  std::string old_entry_;
  std::string new_entry_;
};

}  // namespace viewkeeper
