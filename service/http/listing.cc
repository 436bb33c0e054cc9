#include "service/http/listing.h"

#include <algorithm>

#include "service/http/probes.h"
#include "service/http/route.h"
#include "views/base/attempt.h"
#include "views/base/interruption.h"
#include "views/engine/read_path.h"
#include "views/expr/evaluate.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::milliseconds kSliceTime{10};

}  // namespace

Listing::Listing(ViewReader reader, size_t view, std::span<const Target::Parameter> parameters, const Terms& terms)
    : reader_(std::move(reader)),
      view_(view),
      info_(reader_.views()[view]),
      terms_(terms),
      options_{.projection = {info_, reader_.conventions()}} {
  RowQuery query = ParseRowQuery(info_, parameters, reader_.conventions(), values_, options_);
  if (query.limit > terms.rows_max) {
    Throw(MakeError(sqlstate::kLimitExceeded, "a page holds at most {} rows", terms.rows_max)
              .WithHint("follow the response's Link header, or send `Accept: application/x-ndjson` for all the rows"));
  }
  bounds_ = BoundsOf(query.filters);
  request_ = {.filters = bounds_, .order = std::move(query.order)};
  probes_ = TakeProbes(info_, request_, query.filters);
  // Whoever names many keys wants them all.
  rows_left_ = query.limit.value_or(std::clamp<uint64_t>(probes_.size(), terms.rows_default, terms.rows_max));
  for (const Filter& filter : query.filters) {
    if (!filter.is_exact) tests_.push_back(filter.test);
  }
  request_.may_match = [this](RowView row) { return MayMatch(row); };
  place_ = std::move(query.after);
  if (!has_more()) return;
  Aim(probes_[place_.probe]);
  reader_.Validate(view_, request_).OrThrow();
}

void Listing::ReadSlice(std::string& out, size_t bytes) {
  const Clock::time_point end = CheckTime() + kSliceTime;
  const auto check_time = [&] { CheckTime(); };
  const Interruption interruption(check_time);
  request_.should_pause = [&] { return out.size() >= bytes || (!Attempt::is_running() && Clock::now() >= end); };
  // With all its rows, a page still looks on for another, to tell whether it is the last.
  while (has_more()) {
    const uint64_t probe = place_.probe;
    Attempt::NoteRow(0);  // It may find none.
    Aim(probes_[probe]);
    if (!ReadByKey(out)) ReadRange(out);
    if (place_.probe == probe || request_.should_pause()) return;
  }
}

void Listing::Aim(const Pins& probe) {
  request_.filters = probe;
  request_.filters.insert(request_.filters.end(), bounds_.begin(), bounds_.end());
  request_.limit = rows_left_;
  request_.after = place_.within;
}

// Leaves a key in error to ReadRange(), which knows whether the filters rule it out.
bool Listing::ReadByKey(std::string& out) {
  const std::optional<std::vector<Value>> key = PinnedKey(info_, request_.filters);
  if (!key || rows_left_ == 0) return false;
  const Result<bool> found = reader_.Get(view_, *key, [&](RowView row) {
    if (viewkeeper::MayMatch(info_, request_.filters, row) && MayMatch(row)) Append(row, out);
  });
  if (found.ok()) place_ = {.probe = place_.probe + 1};
  return found.ok();
}

void Listing::ReadRange(std::string& out) {
  Result<RowPage> page = reader_.List(view_, request_, [&](RowView row) { Append(row, out); });
  if (!page.ok()) throw HttpFailure{500, page.error()};
  std::optional<std::string>& next = page->next;
  place_ = next ? ListPlace{place_.probe, std::move(*next)} : ListPlace{.probe = place_.probe + 1};
}

bool Listing::MayMatch(RowView row) {
  // Without subqueries, nothing writes to the frame.
  EvalContext context{.arena = scratch_, .conventions = reader_.conventions(), .frame = const_cast<Value*>(row.data())};
  return std::ranges::all_of(tests_, [&](const ExprPtr& test) {
    CheckTime();
    scratch_.Reset();
    const Result<Value> outcome = Catch([&] { return Evaluate(*test, context); });
    if (outcome.ok()) return outcome->is_true();
    if (std::ranges::none_of(row, &Value::is_error)) throw HttpFailure{400, outcome.error()};
    return true;
  });
}

void Listing::Append(RowView row, std::string& out) {
  if (std::exchange(has_rows_, true)) out += terms_.separator;
  // The reader would take a Failure for the view's.
  const Status written = Catch([&] { options_.projection.Append(row, out); });
  if (!written.ok()) throw HttpFailure{400, written.error()};
  out += terms_.terminator;
  --rows_left_;
}

Listing::Clock::time_point Listing::CheckTime() const {
  const Clock::time_point now = Clock::now();
  if (now - terms_.start <= terms_.time) return now;
  throw HttpFailure{504, MakeError(sqlstate::kCancelled, "the read took over {} seconds", terms_.time.count())
                             .WithHint("filter by the key or by indexed columns, or ask for fewer rows")};
}

}  // namespace viewkeeper
