#pragma once

#include <optional>
#include <vector>

#include "tests/harness/replica.h"
#include "tests/simulation/connector.h"

namespace viewkeeper::simulation {

// One seed's history, from the source to the views. The same seed gives the same history on every store.
//
// After any commit the views must follow from the rows that the engine holds. Whenever everything has been sent and
// read, those rows must be the source's, unless the engine says that it cannot know and the model agrees.
class Simulation {
 public:
  // With `trace`, each step is printed.
  Simulation(const Schema& schema, std::optional<StoreKind> store, uint64_t seed, Counters& counters, bool trace);

  // Throws a Failure at the first difference.
  void Run(int64_t events);

 private:
  void RunSource(int64_t steps);
  void Deliver(size_t partition, size_t records);
  void NoteDelivery(const Event& event);
  void DeliverAll();
  void Commit();
  void Crash();
  void Load(bool under_writes);
  SourceSnapshot TakeSnapshot();
  void CheckAgainstSource();
  void CheckViews(const Tables& tables);
  void CheckIndex();
  void Trace(const std::string& step) const;

  World world_;
  Source source_;
  Connector connector_;
  Replica replica_;
  bool trace_;
  std::vector<size_t> offsets_;  // The next record of each partition.
  std::vector<size_t> committed_offsets_;
  Tables committed_;
  std::map<std::string, int64_t> latest_sent_us_;  // Among the events delivered, by table and key.
  int64_t load_time_us_ = 0;
  bool may_have_lost_a_value_ = false;
};

}  // namespace viewkeeper::simulation
