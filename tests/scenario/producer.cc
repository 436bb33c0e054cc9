#include "tests/scenario/producer.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

namespace viewkeeper::scenario {
namespace {

std::string WireRow(const std::string& text) {
  std::string row = absl::StrReplaceAll(text, {{R"("?")", std::string(kPlaceholderJson)}});
  for (size_t start = 0; (start = row.find('#', start)) != std::string::npos;) {
    const size_t size = row.find_first_of(",}", start) - start;
    row.replace(start, size,
                DecimalJson(std::stoll(absl::StrReplaceAll(row.substr(start + 1, size - 1), {{".", ""}}))));
  }
  return row;
}

std::optional<int64_t> Number(const Step& step, const std::string& name) {
  return step.attributes.contains(name) ? std::optional(std::stoll(step.attributes.at(name))) : std::nullopt;
}

}  // namespace

void Producer::Restart(const std::string& run) {
  run_ = run;
  snapshot_moment_.reset();
}

SourceSnapshot Producer::TakeSnapshot(const Step& step) {
  const int64_t at = Number(step, "at").value_or(moment_ + 1);
  moment_ = std::max(moment_, at);
  SourceSnapshot snapshot{TimeOf(at), static_cast<uint64_t>(at)};
  if (const std::optional<int64_t> open = Number(step, "open")) snapshot.in_progress.push_back(*open);
  return snapshot;
}

Event Producer::NewEvent(const Step& step, char op) {
  const bool starts_up = step.verb == "snapshot";
  const int64_t at = Number(step, "at").value_or(starts_up && snapshot_moment_ ? *snapshot_moment_ : moment_ + 1);
  moment_ = std::max(moment_, at);
  Event event{.op = op,
              .table = step.words.at(0),
              .time_us = TimeOf(at),
              .transaction = static_cast<uint64_t>(at),
              .previous_commit = 100 * at,
              .lsn = static_cast<uint64_t>(100 * at + 10),
              .sent_us = TimeOf(at) + step.line,
              .has_key_change_header = step.attributes.contains("key")};
  if (op != 't') (op == 'd' ? event.before : event.after) = WireRow(step.words.at(1));
  if (step.attributes.contains("was")) event.before = WireRow(step.words.at(3));
  if (op != 'r') return event;
  const bool is_last = step.attributes.contains("last");
  event.snapshot = step.verb == "incremental" ? step.verb : is_last ? "last" : "true";
  if (starts_up) {
    event.previous_commit.reset();
    snapshot_moment_ = is_last ? std::nullopt : std::optional(at);
  } else {
    event.transaction = streamed_.transaction;
    event.previous_commit = streamed_.previous_commit;
    event.lsn = streamed_.lsn;
  }
  return event;
}

std::optional<Event> Producer::Produce(const Step& step) {
  static const std::map<std::string, char> kOps = {{"insert", 'c'},      {"update", 'u'},   {"delete", 'd'},
                                                   {"truncate", 't'},    {"snapshot", 'r'}, {"blocking", 'r'},
                                                   {"incremental", 'r'}, {"loaded", 'r'}};
  const bool repeats = step.verb == "repeat";
  if (!repeats && !kOps.contains(step.verb)) return std::nullopt;
  Event event = repeats ? labelled_.at(step.words.at(0)) : NewEvent(step, kOps.at(step.verb));
  if (repeats) event.sent_us = Now();
  event.run = run_;
  for (const auto& [name, value] : step.attributes) {
    if (name == "time") event.time_us = TimeOf(std::stoll(value));
    if (name == "sent") event.sent_us = TimeOf(std::stoll(value));
    if (name == "tx") event.transaction = std::stoull(value);
    if (name == "c") event.previous_commit = value == "null" ? std::nullopt : std::optional(std::stoull(value));
    if (name == "lsn") event.lsn = std::stoull(value);
    if (name == "run") event.run = value;
    if (name == "connector") event.connector = value;
  }
  if (step.attributes.contains("as")) labelled_[step.attributes.at("as")] = event;
  if (event.op != 'r') streamed_ = event;
  return event;
}

}  // namespace viewkeeper::scenario
