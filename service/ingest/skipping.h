#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/cdc/record.h"
#include "views/engine/skipped_records.h"

// Going on without a record that cannot be decoded, and clearing the doubt that it leaves.
namespace viewkeeper {

class Engine;

struct RecordName {
  std::string topic;
  int32_t partition = 0;
  int64_t offset = 0;

  // Reads TOPIC:PARTITION:OFFSET.
  static std::optional<RecordName> Parse(std::string_view text);
};

struct SkipOptions {
  std::vector<RecordName> records;
  std::string data_folder;  // Where LeaveVerifiedNote() writes.
};

// The reading thread's part.
class RecordSkipper {
 public:
  explicit RecordSkipper(std::vector<RecordName> records) : named_(std::move(records)) {}

  // Succeeds if the record is named, and `fault` is its own. Otherwise returns the fault, with the step to take.
  Status Skip(const Record& record, Error fault, std::string table);

  // Whether Take() has anything to do.
  bool is_watching() const { return !named_.empty() || !skipped_.empty(); }
  // Called as each record's offset is passed, which may be long after Skip(). Gives what must be committed with it.
  std::optional<SkippedRecord> Take(const Record& record);

 private:
  std::vector<RecordName> named_;
  std::vector<SkippedRecord> skipped_;
};

// The store has one writer, so `verify` tells it what it has found by an empty file in the data folder.
Status LeaveVerifiedNote(const std::string& data_folder, uint64_t doubt);

// The writer's part.
class VerifiedNotes {
 public:
  explicit VerifiedNotes(std::string data_folder) : data_folder_(std::move(data_folder)) {}

  // Hands new notes to the engine, and says whether there were any. Looks about once a second.
  bool Collect(Engine& engine);

 private:
  const std::string data_folder_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace viewkeeper
