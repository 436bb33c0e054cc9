#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "service/cdc/decoder.h"
#include "tests/harness/event.h"
#include "views/engine/engine.h"
#include "views/store/open_store.h"

namespace viewkeeper {

using Lines = std::vector<std::string>;

// The values in PostgreSQL's text form, joined by "|".
std::string RowText(std::span<const Field> columns, RowView row, const Conventions& conventions);

// Of the topic "shop". It refers to `event`, and to `json`, which is event.Json().
Record RecordOf(const Event& event, std::string_view json, int32_t partition, int64_t offset);

// An engine with its decoder and its store, which outlives restarts. Every fault is thrown.
class Replica {
 public:
  // Without a kind, the store is in memory.
  explicit Replica(std::optional<StoreKind> kind);
  ~Replica();

  // Drops what is not committed, as a crash would, and opens the store again.
  void Start(const Schema& schema, const EngineOptions& options);
  void Restart() { Start(Schema(engine_->schema()), options_); }

  Engine& engine() { return *engine_; }
  // For use behind the engine's back.
  Store& store() { return *store_; }

  // These gather a batch for Apply(). The topic is "shop".
  void Add(const Event& event, int32_t partition, int64_t offset);
  void Add(const Record& record);
  void SetProgress(const PartitionProgress& progress) { batch_->SetProgress(progress); }
  ApplyCounts Apply();

  // As last committed, in key order, with a line for each error.
  Lines Dump(std::string_view view);

  // From now on, TakeWrites() gives "VIEW ROW" for each key that was put, "VIEW -ROW" for each that was removed, and
  // "VIEW" alone for a view whose stored bytes were written though no row changed.
  void WatchWrites() { watching_ = true; }
  Lines TakeWrites();

 private:
  class WatchedStore;

  void ReopenStore();

  std::optional<StoreKind> kind_;
  std::string folder_;
  EngineOptions options_;
  bool watching_ = false;
  std::map<std::string, std::map<std::string, std::string>> rows_written_;  // By view and key.
  std::set<uint16_t> spaces_written_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
  std::optional<Decoder> decoder_;
  std::optional<ChangeBatch> batch_;
};

}  // namespace viewkeeper
