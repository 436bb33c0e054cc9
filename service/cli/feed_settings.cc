#include "service/cli/feed_settings.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <random>

#include "service/metrics/lag.h"
#include "views/plan/plan.h"
#include "views/value/datetime.h"
#include "views/value/text_form.h"

namespace viewkeeper {

const Setting setting::kMergeWait{.name = "merge-wait",
                                  .value_name = "DURATION",
                                  .help = "How long an earlier record may take to reach another partition",
                                  .default_value = "250ms"};
const Setting setting::kPublish{.name = "publish",
                                .value_name = "VIEW=TOPIC",
                                .help = "Write the view's rows and changes to a Kafka topic; may be repeated",
                                .kind = Setting::Kind::kPairs};

namespace {

constexpr Setting kFeedTime{.name = "feed-time",
                            .value_name = "DURATION",
                            .help = "How long the change feed keeps a change; 0 turns the feed off",
                            .default_value = "1h"};
constexpr Setting kFeedSize{.name = "feed-size",
                            .value_name = "SIZE",
                            .help = "How much the change feed keeps of each view",
                            .default_value = "256MiB"};
constexpr Setting kHistory{.name = "history",
                           .value_name = "VIEW=DURATION",
                           .help = "Keep a version of the view's rows for each source transaction; may be repeated",
                           .kind = Setting::Kind::kPairs};

constexpr Setting kPartialTransactions{.name = "partial-transactions",
                                       .help = "Apply changes without waiting for the rest of their source transaction",
                                       .kind = Setting::Kind::kSwitch};

constexpr int64_t kDurationUsMax = 36500 * kMicrosPerDay;

int64_t DurationUs(const Settings& settings, const Setting& setting, const std::string& text) {
  const auto span = Catch([&] {
    Arena arena;
    return ReadInterval(ParseText(Type::Of(TypeId::kInterval), text, Conventions(), arena)).Span();
  });
  if (!span.ok() || *span < 0 || *span > kDurationUsMax) {
    settings.Refuse(setting, MakeError(kUsageError, "\"{}\" is not a length of time of up to 100 years", text)
                                 .WithHint("write it as 500ms, 90s, 15min, 12h or 30d"));
  }
  return static_cast<int64_t>(*span);
}

void RequireKeyedView(const Settings& settings, const Setting& setting, const Schema& schema, const std::string& name) {
  const Plan& plan = schema.plan();
  std::string names;
  for (const ViewPlan& view : plan.views) {
    names += (names.empty() ? "" : ", ") + plan.ViewOf(view).name;
    if (plan.ViewOf(view).name != name) continue;
    if (view.key) return;
    settings.Refuse(setting,
                    MakeError(kUsageError, "view {} has no key", name).WithHint("name one with a unique index"));
  }
  settings.Refuse(setting,
                  MakeError(kUsageError, "there is no view named {}", name).WithHint("the views are: " + names));
}

}  // namespace

SettingList FeedSettings() { return {&kFeedTime, &kFeedSize, &kHistory, &kPartialTransactions}; }

FeedOptions FeedOptionsOf(const Settings& settings, const Schema& schema) {
  std::random_device random;
  FeedOptions options{.keep_us = DurationUs(settings, kFeedTime, settings.Text(kFeedTime)),
                      .bytes_max = settings.Bytes(kFeedSize),
                      .seed = uint64_t{random()} << 32 | random(),
                      .now_us = WallClockUs()};
  for (const auto& [view, duration] : settings.Pairs(kHistory)) {
    RequireKeyedView(settings, kHistory, schema, view);
    options.history_us[view] = DurationUs(settings, kHistory, duration);
  }
  return options;
}

MergeOptions MergeOptionsOf(const Settings& settings) {
  return {
      .wait = std::chrono::microseconds(DurationUs(settings, setting::kMergeWait, settings.Text(setting::kMergeWait))),
      .spool_folder = settings.Text(setting::kData),
      .memory_bytes_max = BudgetOf(settings).decoded_queue_bytes() / 2,
      .allows_partial_transactions = settings.Switch(kPartialTransactions)};
}

Publishers::Topics PublishedTopicsOf(const Settings& settings, const Schema& schema, const KafkaOptions& kafka) {
  Publishers::Topics topics = settings.Pairs(setting::kPublish);
  for (auto& [view, topic] : topics) {
    RequireKeyedView(settings, setting::kPublish, schema, view);
    absl::StripAsciiWhitespace(&topic);
  }
  if (!topics.empty() && FeedOptionsOf(settings, schema).keep_us == 0) {
    settings.Refuse(kFeedTime,
                    MakeError(kUsageError, "publishing needs the change feed").WithHint("give a time above 0"));
  }
  if (const Status usable = Publishers::Check(topics, kafka); !usable.ok())
    settings.Refuse(setting::kPublish, usable.error());
  return topics;
}

}  // namespace viewkeeper
