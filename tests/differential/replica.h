#pragma once

#include <memory>
#include <string>

#include "tests/differential/trial.h"
#include "views/engine/engine.h"
#include "views/store/open_store.h"

namespace viewkeeper::differential {

// An engine on a randomly chosen store and memory budget, fed in batches of random size.
class Replica {
 public:
  Replica(Schema schema, const Tables& tables, Dice& dice, Counters& counters);
  ~Replica();

  void Apply(const Round& round);  // And commits.
  Answer Read(const std::string& view) const;
  std::optional<std::vector<uint32_t>> KeyOf(const std::string& view) const;

 private:
  void Open();
  void Add(const TableChange& event, ChangeBatch& batch);

  Schema schema_;
  const Tables& tables_;
  Dice& dice_;
  Counters& counters_;
  EngineOptions options_{.assume_complete = true, .clock_us = kFirstClockUs};
  std::optional<StoreKind> on_disk_;
  std::string folder_;
  std::unique_ptr<Engine> engine_;
  int64_t events_ = 0;
};

}  // namespace viewkeeper::differential
