#include "tests/scenario/runner.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "views/value/datetime.h"
#include "views/value/text_form.h"

namespace viewkeeper::scenario {
namespace {

constexpr int32_t kTrimmedPartition = 9;

Lines ErrorLines(const Error& error) {
  return absl::StrSplit("error " + error.sqlstate + " " + error.ToString(), '\n');
}

uint32_t ColumnNamed(const ViewInfo& view, const std::string& name) {
  const auto found = std::ranges::find(view.columns, name, &Field::name);
  if (found == view.columns.end()) Throw(sqlstate::kUndefinedColumn, "no column {}", name);
  return static_cast<uint32_t>(found - view.columns.begin());
}

RowRequest ParseRequest(const Step& step, const ViewInfo& view, const Conventions& conventions, Arena& arena) {
  using enum RowFilter::Op;
  static const std::map<std::string, RowFilter::Op> kOps = {
      {"eq", kEq},      {"neq", kNotEq},       {"lt", kLess},     {"lte", kLessOrEq},
      {"gt", kGreater}, {"gte", kGreaterOrEq}, {"null", kIsNull}, {"notnull", kIsNotNull}};
  using Pair = std::pair<std::string, std::string>;
  RowRequest request;
  for (const std::string& word : std::span(step.words).subspan(1)) {
    const auto [name, value] = Pair(absl::StrSplit(word, '='));
    if (name == "limit") {
      request.limit = std::stoull(value);
    } else if (name == "after") {
      request.after = value;
    } else if (name == "order") {
      for (const std::string& item : Lines(absl::StrSplit(value, ','))) {
        const auto [column, direction] = Pair(absl::StrSplit(item, '.'));
        request.order.push_back({ColumnNamed(view, column), {direction == "desc", direction == "desc"}});
      }
    } else {
      const auto [op, text] = Pair(absl::StrSplit(value, absl::MaxSplits('.', 1)));
      RowFilter& filter = request.filters.emplace_back(RowFilter{ColumnNamed(view, name), kOps.at(op)});
      if (!text.empty())
        filter.value = ParseText(view.columns[filter.column].type, text, conventions, arena).CopyTo(arena);
    }
  }
  return request;
}

}  // namespace

Lines Runner::Run(const Step& step) {
  const Result<Lines> lines = Catch([&] { return RunOrThrow(step); });
  return lines.ok() ? *lines : ErrorLines(lines.error());
}

Lines Runner::RunOrThrow(const Step& step) {
  if (step.verb == "check") {
    Schema::Compile({{"schema.sql", schema_}, {"more.sql", step.text}}, schema_options_).OrThrow();
    return {};
  }
  if (step.verb == "set" && !started_) return Set(step), Lines();
  if (!std::exchange(started_, true))
    replica_.Start(Schema::Compile({{"schema.sql", schema_}}, schema_options_).OrThrow(), options_);
  if (step.verb == "rows") return replica_.Dump(step.text);
  if (step.verb == "get" || step.verb == "list") return Read(step);
  if (Lines lines; Report(step, lines)) return lines;
  if (!Write(step)) return {"no such step"};
  const ApplyCounts counts = replica_.Apply();
  counts_ = {counts_.applied + counts.applied, counts_.repeats + counts.repeats};
  if (!in_transaction_) replica_.engine().Commit().OrThrow();
  return {};
}

void Runner::Set(const Step& step) {
  const auto [name, value] = std::pair<std::string, std::string>(absl::StrSplit(step.text, absl::MaxSplits(' ', 1)));
  if (name == "retain") {
    schema_options_.retain.push_back(value);
  } else if (name == "time-zone") {
    schema_options_.conventions = Conventions::Make(value, "").OrThrow();
  } else if (name == "assume-complete") {
    options_.assume_complete = true;
  } else {
    Throw(sqlstate::kBadParameter, "no such setting");
  }
}

bool Runner::Write(const Step& step) {
  Engine& engine = replica_.engine();
  const int32_t partition = step.attributes.contains("p") ? std::stoi(step.attributes.at("p")) : 0;
  Arena arena;
  if (const std::optional<Event> event = producer_.Produce(step)) {
    replica_.Add(*event, partition, step.verb == "loaded" ? kNoOffset : offsets_[partition]++);
  } else if (step.verb == "record") {
    replica_.Add({.topic = "shop", .offset = offsets_[0]++, .payload = step.text});
  } else if (step.verb == "run") {
    producer_.Restart(step.text);
  } else if (step.verb == "load") {
    engine.BeginLoad(producer_.TakeSnapshot(step), step.attributes.contains("resume")).OrThrow();
  } else if (step.verb == "finish-load") {
    engine.FinishLoad().OrThrow();
  } else if (step.verb == "trimmed") {
    replica_.SetProgress({.topic = "shop", .partition = kTrimmedPartition, .trimmed_before_us = producer_.Now()});
  } else if (step.verb == "begin" || step.verb == "commit") {
    in_transaction_ = step.verb == "begin";
  } else if (step.verb == "restart") {
    replica_.Restart();
    in_transaction_ = false;
    keys_recomputed_ = 0;
  } else if (step.verb == "clock") {
    engine.SetClock(ParseText(Type::Of(TypeId::kTimestampTz), step.text, {}, arena).as_int() + kMicros1970To2000)
        .OrThrow();
  } else if (step.verb == "settle") {
    engine.Settle().OrThrow();
  } else {
    return false;
  }
  return true;
}

bool Runner::Report(const Step& step, Lines& lines) {
  const Engine& engine = replica_.engine();
  const std::shared_ptr<const StoreStatus> status = engine.status();
  if (step.verb == "written") {
    lines = replica_.TakeWrites();
  } else if (step.verb == "recomputed") {
    const uint64_t keys = engine.keys_recomputed() - std::exchange(keys_recomputed_, engine.keys_recomputed());
    if (keys > std::stoull(step.text)) lines = {fmt::format("{} keys", keys)};
  } else if (step.verb == "counts") {
    lines = {fmt::format("{} applied, {} repeated", counts_.applied, counts_.repeats)};
    counts_ = {};
  } else if (step.verb == "status") {
    for (const ViewStatus& view : status->views) {
      if (view.name == step.text) lines = {fmt::format("{} rows, {} errors", view.rows, view.errors)};
    }
  } else if (step.verb == "offsets") {
    for (const PartitionProgress& at : status->partitions)
      lines.push_back(fmt::format("{}: {}", at.partition, at.next_offset));
  } else if (step.verb == "timer") {
    if (const std::optional<int64_t> due = engine.next_timer_us())
      AppendText(Type::Of(TypeId::kTimestampTz), Value::Int(*due - kMicros1970To2000), {}, lines.emplace_back());
  } else if (step.verb == "complete") {
    if (status->incomplete) lines = absl::StrSplit(status->incomplete->ToString(), '\n');
    if (status->changes_waiting > 0) lines.push_back(fmt::format("{} waiting", status->changes_waiting));
    if (lines.empty()) lines = {"yes"};
  } else {
    return false;
  }
  return true;
}

Lines Runner::Read(const Step& step) {
  ViewReader reader = replica_.engine().Read().OrThrow();
  const size_t id = reader.FindView(step.words.at(0)).OrThrow();
  const ViewInfo& view = reader.views()[id];
  Arena arena;
  Lines lines;
  const auto print = [&](RowView row) { lines.push_back(RowText(view.columns, row, reader.conventions())); };
  if (step.verb == "get") {
    std::vector<Value> key;
    for (const uint32_t column : view.key.value()) {
      const std::string& text = step.words.at(key.size() + 1);
      key.push_back(text == "NULL" ? Value() : ParseText(view.columns[column].type, text, reader.conventions(), arena));
    }
    if (!reader.Get(id, key, print).OrThrow()) lines.emplace_back("none");
    return lines;
  }
  RowRequest request = ParseRequest(step, view, reader.conventions(), arena);
  while (const std::optional<std::string> next = reader.List(id, request, print).OrThrow().next) {
    request.after = *next;
    lines.emplace_back("--");
  }
  return lines;
}

}  // namespace viewkeeper::scenario
