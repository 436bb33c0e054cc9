#include "tests/harness/replica.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "views/base/check.h"
#include "views/plan/plan.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

// Small enough for the stores to spill, flush and compact.
constexpr MemoryBudget kStoreBudget{.total_bytes = 1 << 20};

}  // namespace

std::string RowText(std::span<const Field> columns, RowView row, const Conventions& conventions) {
  std::string text;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i > 0) text += '|';
    if (row[i].is_null()) {
      text += "NULL";
    } else {
      AppendText(columns[i].type, row[i], conventions, text);
    }
  }
  return text;
}

Record RecordOf(const Event& event, std::string_view json, int32_t partition, int64_t offset) {
  Record record{.topic = "shop", .partition = partition, .offset = offset, .payload = json};
  if (!event.run.empty()) record.AddHeader("__debezium.context.runId", event.run);
  if (event.has_key_change_header) record.AddHeader(event.op == 'd' ? "__debezium.newkey" : "__debezium.oldkey", "");
  return record;
}

class Replica::WatchedStore final : public Store, ViewMirror {
 public:
  explicit WatchedStore(Replica& owner) : owner_(owner), store_(*owner.store_) {}

  Status Put(std::string_view key, std::string_view value) override { return store_.Put(Noted(key), value); }
  Status Delete(std::string_view key) override { return store_.Delete(Noted(key)); }
  Status Flush() override { return store_.Flush(); }
  Status Commit() override { return store_.Commit(); }
  StoreReader& writer_view() override { return store_.writer_view(); }
  Result<std::unique_ptr<StoreReader>> Snapshot() override { return store_.Snapshot(); }
  ViewMirror* mirror() override { return owner_.watching_ ? this : store_.mirror(); }
  uint64_t SizeOnDisk() const override { return store_.SizeOnDisk(); }

 private:
  std::string_view Noted(std::string_view key) {
    if (owner_.watching_)
      owner_.spaces_written_.insert(static_cast<uint8_t>(key[0]) << 8 | static_cast<uint8_t>(key[1]));
    return key;
  }

  Status Declare(const std::vector<MirrorTable>& tables, const Conventions& conventions) override {
    if (!tables.empty() && !tables[0].is_next) tables_.clear();
    tables_.insert(tables_.end(), tables.begin(), tables.end());
    conventions_ = conventions;
    return store_.mirror() != nullptr ? store_.mirror()->Declare(tables, conventions) : Status();
  }

  Status Replace(size_t table, RowView before, RowView after) override {
    const MirrorTable& view = tables_[table];
    const RowView row = after.empty() ? before : after;
    const std::string text = RowText(view.columns, row, conventions_);
    std::string key = view.key ? "" : text;
    for (const uint32_t column : view.key.value_or(std::vector<uint32_t>()))
      key += RowText({&view.columns[column], 1}, row.subspan(column), conventions_) + "|";
    owner_.rows_written_[view.name][key] = view.name + (after.empty() ? " -" : " ") + text;
    return store_.mirror() != nullptr ? store_.mirror()->Replace(table, before, after) : Status();
  }

  Replica& owner_;
  Store& store_;
  std::vector<MirrorTable> tables_;
  Conventions conventions_;
};

Replica::Replica(std::optional<StoreKind> kind) : kind_(kind) {
  if (!kind) return;
  folder_ = std::filesystem::temp_directory_path() / "viewkeeper-test-XXXXXX";
  CHECK(mkdtemp(folder_.data()) != nullptr, "cannot make {}", folder_);
}

Replica::~Replica() {
  engine_.reset();
  store_.reset();
  if (kind_) std::filesystem::remove_all(folder_);
}

void Replica::ReopenStore() {
  if (kind_) {
    store_.reset();
    store_ = OpenStore(*kind_, folder_, kStoreBudget).OrThrow();
    return;
  }
  const std::unique_ptr<Store> old = std::exchange(store_, MakeMemoryStore());
  if (!old) return;
  const std::unique_ptr<StoreReader> committed = old->Snapshot().OrThrow();
  for (const auto cursor = committed->Scan({}, Direction::kForward); cursor->Next().OrThrow();)
    store_->Put(cursor->key(), cursor->value()).OrThrow();
  store_->Commit().OrThrow();
}

void Replica::Start(const Schema& schema, const EngineOptions& options) {
  options_ = options;
  engine_.reset();
  ReopenStore();
  engine_ = Engine::Open(schema, std::make_unique<WatchedStore>(*this), options).OrThrow();
  decoder_.emplace(engine_->schema().tables());
  batch_.emplace(engine_->schema().tables());
}

void Replica::Add(const Event& event, int32_t partition, int64_t offset) {
  Add(RecordOf(event, event.Json(), partition, offset));
}

void Replica::Add(const Record& record) {
  decoder_->Decode(record, *batch_).OrThrow();
  if (record.offset != kNoOffset) SetProgress({std::string(record.topic), record.partition, record.offset + 1});
}

ApplyCounts Replica::Apply() {
  const ApplyCounts counts = engine_->Apply(*batch_).OrThrow();
  batch_->Clear();
  return counts;
}

Lines Replica::Dump(std::string_view view) {
  ViewReader reader = engine_->Read().OrThrow();
  const size_t id = reader.FindView(view).OrThrow();
  Lines lines;
  reader
      .Dump(
          id, [&](RowView row) { lines.push_back(RowText(reader.views()[id].columns, row, reader.conventions())); },
          [&](const Error& error) {
            lines.push_back(fmt::format("error {} {}: {}", error.sqlstate, error.place, error.message));
          })
      .OrThrow();
  return lines;
}

Lines Replica::TakeWrites() {
  Lines lines;
  const Plan& plan = engine_->schema().plan();
  const auto was_written = [&](SpaceId space) { return spaces_written_.contains(space); };
  for (const ViewPlan& view : plan.views) {
    const std::string& name = plan.ViewOf(view).name;
    for (const auto& [key, line] : rows_written_[name]) lines.push_back(line);
    if (rows_written_[name].empty() && (was_written(view.rows) || std::ranges::any_of(view.indexes, was_written)))
      lines.push_back(name);
  }
  rows_written_.clear();
  spaces_written_.clear();
  std::ranges::sort(lines);
  return lines;
}

}  // namespace viewkeeper
