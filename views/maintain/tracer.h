#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "views/table/database.h"

namespace viewkeeper {

// Finds the table rows behind a view's key, by running the stages that lead to it and watching what they read.
// Where no stored path leads back, it reads a whole relation, so it is for people and not for each event.
class Tracer : private ReadObserver {
 public:
  using TableKey = std::pair<RelationId, std::string>;

  Tracer(Database& database, int64_t now, size_t rows_max) : database_(database), now_(now), rows_max_(rows_max) {}

  // Includes the key of a deleted row that the view's key would start from. Gives at most one more than `rows_max`.
  std::set<TableKey> Trace(const ViewPlan& view, RowView key);

 private:
  // What is wanted of one relation.
  struct Wanted {
    std::set<std::string> groups;
    std::set<std::string> rows;  // Whose group is not known.
    std::map<const Selection*, std::set<std::string>> summary_keys;
  };

  void OnRow(RelationId relation, const RowRef& row) override;
  void OnSummary(const Selection& summary, std::string_view key) override;
  void ScanAll(RelationId relation, absl::FunctionRef<void(const RowImage&)> visit);
  void Resolve(RelationId relation);
  void RunGroups(const StagePlan& stage, const std::set<std::string>& groups);
  void Run(const StagePlan& stage, RowView key);

  Database& database_;
  int64_t now_;
  size_t rows_max_;
  std::map<RelationId, Wanted> wanted_;
  std::set<TableKey> found_;
};

}  // namespace viewkeeper
