#include "service/cli/skip_settings.h"

#include "service/cli/common_settings.h"

namespace viewkeeper {

const Setting setting::kSkipRecord{
    .name = "skip-record",
    .value_name = "TOPIC:PARTITION:OFFSET",
    .help = "Go on without this record if it cannot be decoded, and mark the views it could affect; may be repeated",
    .kind = Setting::Kind::kList};

SkipOptions SkipOptionsOf(const Settings& settings) {
  SkipOptions options{.data_folder = settings.Text(setting::kData)};
  for (const std::string& text : settings.OptionalList(setting::kSkipRecord)) {
    const std::optional<RecordName> name = RecordName::Parse(text);
    if (!name) {
      settings.Refuse(setting::kSkipRecord, MakeError(kUsageError, "\"{}\" is not TOPIC:PARTITION:OFFSET", text)
                                                .WithHint("copy it from the error that stopped the applying"));
    }
    options.records.push_back(*name);
  }
  return options;
}

}  // namespace viewkeeper
