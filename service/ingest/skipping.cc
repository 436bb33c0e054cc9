#include "service/ingest/skipping.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>

#include "service/metrics/log.h"
#include "service/metrics/monitor.h"
#include "views/engine/engine.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::seconds kLookPeriod{1};

template <typename Place>
std::string NameOf(const Place& place) {
  return fmt::format("{}:{}:{}", place.topic, place.partition, place.offset);
}

template <typename Place>
std::optional<Place> TakeOut(std::vector<Place>& places, const Record& record) {
  const auto found = std::ranges::find_if(places, [&](const Place& place) {
    return place.offset == record.offset && place.partition == record.partition && place.topic == record.topic;
  });
  if (found == places.end()) return std::nullopt;
  Place place = std::move(*found);
  places.erase(found);
  return place;
}

// Takes a last ":NUMBER" off the text.
template <typename Number>
bool TakeNumber(std::string_view& text, Number& number) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return false;
  const char* end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data() + colon + 1, end, number);
  text = text.substr(0, colon);
  return read.ec == std::errc() && read.ptr == end && number >= 0;
}

std::string NotePath(const std::string& data_folder, uint64_t doubt) {
  return fmt::format("{}/.verified-{:016x}", data_folder, doubt);
}

}  // namespace

std::optional<RecordName> RecordName::Parse(std::string_view text) {
  RecordName name;
  if (!TakeNumber(text, name.offset) || !TakeNumber(text, name.partition) || text.empty()) return std::nullopt;
  name.topic = text;
  return name;
}

Status RecordSkipper::Skip(const Record& record, Error fault, std::string table) {
  // A schema registry that does not answer is no fault of the record's.
  if (record.offset == kNoOffset || fault.sqlstate == sqlstate::kIo) return fault;
  if (!TakeOut(named_, record)) {
    fault.hint += fmt::format("; to go on without this record, start again with `--skip-record {}`", NameOf(record));
    return fault;
  }
  skipped_.push_back({std::string(record.topic), record.partition, record.offset, WallClockUs(),
                      std::move(fault.message), std::move(table), std::string(record.payload.value_or(""))});
  return {};
}

std::optional<SkippedRecord> RecordSkipper::Take(const Record& record) {
  if (TakeOut(named_, record))
    Log(LogLevel::kWarning, "record {} can be decoded, so it is not skipped", NameOf(record));
  std::optional<SkippedRecord> skipped = TakeOut(skipped_, record);
  if (skipped) Log(LogLevel::kWarning, "skipping record {}: {}", NameOf(record), skipped->cause);
  return skipped;
}

Status LeaveVerifiedNote(const std::string& data_folder, uint64_t doubt) {
  FILE* note = std::fopen(NotePath(data_folder, doubt).c_str(), "we");
  if (note != nullptr && std::fclose(note) == 0) return {};
  return MakeError(sqlstate::kIo, "cannot note in {} that the view is verified: {}", data_folder,
                   std::generic_category().message(errno))
      .WithHint("run `viewkeeper verify` as a user who may write to the data folder");
}

// A crash before the commit loses the note, which leaves the view marked.
bool VerifiedNotes::Collect(Engine& engine) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kLookPeriod;
  bool has_any = false;
  const std::shared_ptr<const StoreStatus> status = engine.status();
  for (const ViewStatus& view : status->views) {
    if (view.doubt == 0 || std::remove(NotePath(data_folder_, view.doubt).c_str()) != 0) continue;
    Log(LogLevel::kInfo, "view {} has been verified, and is no longer marked", view.name);
    engine.NoteVerified(view.doubt);
    has_any = true;
  }
  return has_any;
}

}  // namespace viewkeeper
