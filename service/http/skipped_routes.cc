#include "service/http/skipped_routes.h"

#include <algorithm>

#include "service/http/json_writer.h"
#include "views/engine/skipped_records.h"

namespace viewkeeper {
namespace {

constexpr int64_t kListedMax = 100;

template <typename T>
T OrFail(Result<T> read) {
  if (!read.ok()) throw HttpFailure{500, read.error()};
  return std::move(*read);
}

SkippedRecord Read(ViewReader& reader, int64_t number) {
  return OrFail(Catch([&] { return ReadSkippedRecord(reader.store(), number); }));
}

HttpResponse Marked(HttpResponse response) {
  if (response.resume) return {.resume = [resume = std::move(response.resume)] { return Marked(resume()); }};
  response.headers.emplace_back(kUnverifiedHeader, "true");
  return response;
}

}  // namespace

HttpResponse SkippedRecords(const ApiCall& call) {
  ViewReader reader = call.Read();
  const int64_t count = OrFail(reader.ReadStatus()).records_skipped;
  HttpResponse response;
  JsonWriter json(response.body);
  json.Open('[');
  for (int64_t number = count; number > std::max<int64_t>(count - kListedMax, 0); --number) {
    const SkippedRecord record = Read(reader, number);
    json.Open('{').Key("number").Scalar(number).Key("topic").String(record.topic);
    json.Key("partition").Scalar(record.partition).Key("offset").Scalar(record.offset).Key("table");
    record.table.empty() ? json.Null() : json.String(record.table);
    json.Key("cause").String(record.cause).Key("bytes").Scalar(record.payload.size());
    json.Key("time_ms").Scalar(record.time_us / 1000).Close('}');
  }
  json.Close(']');
  response.body.push_back('\n');
  return response;
}

HttpResponse MarkedIfUnverified(const ApiCall& call, HttpResponse response) {
  const std::vector<Target::Segment>& segments = call.target.segments;
  if (segments.size() < 4) return response;
  const std::shared_ptr<const StoreStatus> status = call.site.engine.status();
  const auto is_it = [&](const ViewStatus& view) { return view.doubt != 0 && view.name == segments[2].text; };
  return std::ranges::any_of(status->views, is_it) ? Marked(std::move(response)) : std::move(response);
}

}  // namespace viewkeeper
