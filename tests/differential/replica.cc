#include "tests/differential/replica.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "views/value/text_form.h"

namespace viewkeeper::differential {

Replica::Replica(Schema schema, const Tables& tables, Dice& dice, Counters& counters)
    : schema_(std::move(schema)),
      tables_(tables),
      dice_(dice),
      counters_(counters),
      folder_(std::filesystem::temp_directory_path() / fmt::format("viewkeeper_differential_{}", getpid())) {
  if (dice_.Percent(25)) {
    options_.budget.total_bytes = size_t{1} << dice_.Between(12, 17);
    ++counters_["engine: tiny budget"];
  }
  if (dice_.Percent(15)) on_disk_ = dice_.Percent(50) ? StoreKind::kRocksDb : StoreKind::kSqlite;
  Open();
}

Replica::~Replica() {
  engine_.reset();
  std::filesystem::remove_all(folder_);
}

void Replica::Open() {
  engine_.reset();
  std::unique_ptr<Store> store = on_disk_ ? OpenStore(*on_disk_, folder_, MemoryBudget()).OrThrow() : MakeMemoryStore();
  engine_ = Engine::Open(schema_, std::move(store), options_).OrThrow();
}

void Replica::Add(const TableChange& event, ChangeBatch& batch) {
  using enum ChangeHeader::Op;
  static constexpr std::array kOps = {kInsert, kUpdate, kDelete, kTruncate};
  const TableSpec& table = tables_[event.table];
  const auto layout = std::ranges::find(schema_.tables(), table.name, &TableLayout::name);
  Arena arena;
  std::vector<Value> values;
  for (size_t i = 0; i < layout->columns.size() && !event.row.empty(); ++i) {
    const Field& column = layout->columns[i];
    const auto& text =
        event.row[std::ranges::find(table.columns, column.name, &ColumnSpec::name) - table.columns.begin()];
    values.push_back(text ? ParseText(column.type, *text, schema_.catalog().conventions, arena) : Value());
  }
  const auto order = static_cast<uint64_t>(++events_);
  batch.Add({.op = kOps[static_cast<size_t>(event.op)],
             .origin = batch.AddOrigin("shop", 0, "shop", ""),
             .table_part = 1,
             .offset = events_,
             .sent_ns = (kFirstClockUs + events_) * 1000,
             .position = {kFirstClockUs + events_, order, order, order}},
            static_cast<uint32_t>(layout - schema_.tables().begin()), values);
}

void Replica::Apply(const Round& round) {
  if (on_disk_ && dice_.Percent(20)) {
    Open();
    ++counters_["engine: reopened"];
  }
  const bool clock_first = dice_.Percent(50);
  if (clock_first) engine_->SetClock(round.clock_us).OrThrow();
  ChangeBatch batch(schema_.tables());
  const size_t cut_percent = dice_.Among(std::array<size_t, 3>{0, 15, 60});
  for (const TableChange& event : round.events) {
    Add(event, batch);
    if (!dice_.Percent(cut_percent) && &event != &round.events.back()) continue;
    engine_->Apply(batch).OrThrow();
    batch.Clear();
    if (dice_.Percent(30)) engine_->Commit().OrThrow();
  }
  if (!clock_first) engine_->SetClock(round.clock_us).OrThrow();
  engine_->Commit().OrThrow();
}

Answer Replica::Read(const std::string& view) const {
  ViewReader reader = engine_->Read().OrThrow();
  const size_t id = reader.FindView(view).OrThrow();
  Answer answer;
  const auto add_row = [&](RowView values) {
    Row& row = answer.rows.emplace_back(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i].is_null())
        AppendText(reader.views()[id].columns[i].type, values[i], reader.conventions(), row[i].emplace());
    }
  };
  reader.Dump(id, add_row, [&](const Error& error) { answer.error = error.message; }).OrThrow();
  std::ranges::sort(answer.rows);
  const ViewStatus status = engine_->status()->views[id];
  if (!answer.error && (status.errors != 0 || status.rows != std::ssize(answer.rows)))
    answer.rows.push_back({fmt::format("the status counts {} rows and {} errors", status.rows, status.errors)});
  return answer;
}

std::optional<std::vector<uint32_t>> Replica::KeyOf(const std::string& view) const {
  const ViewReader reader = engine_->Read().OrThrow();
  return reader.views()[reader.FindView(view).OrThrow()].key;
}

}  // namespace viewkeeper::differential
