#pragma once

#include "tests/harness/replica.h"
#include "tests/scenario/producer.h"

namespace viewkeeper::scenario {

// Carries out the steps of one case on one store.
class Runner {
 public:
  Runner(std::string schema, StoreKind store) : schema_(std::move(schema)), replica_(store) { replica_.WatchWrites(); }

  // What the step prints.
  Lines Run(const Step& step);

 private:
  Lines RunOrThrow(const Step& step);
  void Set(const Step& step);
  // These say whether the step is one of theirs.
  bool Write(const Step& step);
  bool Report(const Step& step, Lines& lines);
  Lines Read(const Step& step);

  std::string schema_;
  SchemaOptions schema_options_;
  EngineOptions options_;
  Replica replica_;
  Producer producer_;
  bool started_ = false;
  bool in_transaction_ = false;
  std::map<int32_t, int64_t> offsets_;
  ApplyCounts counts_;
  uint64_t keys_recomputed_ = 0;
};

}  // namespace viewkeeper::scenario
