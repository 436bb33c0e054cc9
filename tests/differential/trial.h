#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/differential/postgres.h"
#include "views/engine/schema.h"

namespace viewkeeper::differential {

using Counters = std::map<std::string, int>;

struct TrialView {
  std::string name;
  std::string sql;  // Declares it, after any functions and plain views of its own.
  // Whether poison makes it fail depends on the order of evaluation, which SQL leaves open.
  bool may_fail_either_way = false;
};

// One random schema and history, on which views are compared with PostgreSQL's. Differences fail the running test.
class Trial {
 public:
  enum class Verdict : uint8_t { kAdded, kInvalid, kRefused };

  Trial(Postgres& postgres, uint64_t seed, bool plain_tables, Counters& counters);

  Dice& dice() { return dice_; }
  const Tables& tables() const { return tables_; }

  // kInvalid is PostgreSQL's refusal and kRefused ours; `reason` says why.
  Verdict Add(const TrialView& view, std::string& reason);

  // Returns how many views were compared, which leaves out those from the first that gives too many rows.
  size_t Run();

 private:
  Result<Schema> Compile() const;
  std::vector<std::vector<Answer>> AskPostgres(const std::vector<Round>& history);
  void CompareTypes(const Schema& schema);
  // Returns what is wrong, or nothing.
  std::string Judge(const TrialView& view, const Round& round, const Answer& expected, const Answer& actual);

  Postgres& postgres_;
  uint64_t seed_;
  Counters& counters_;
  Dice dice_;
  Tables tables_;
  std::string time_zone_;
  std::vector<TrialView> views_;
};

}  // namespace viewkeeper::differential
