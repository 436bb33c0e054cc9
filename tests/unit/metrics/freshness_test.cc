#include "service/metrics/freshness.h"

#include <gtest/gtest.h>

#include <functional>

#include "service/metrics/diagnosis.h"
#include "service/metrics/status_tables.h"

namespace viewkeeper {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kHour = 3600 * kSecond;

StoreStatus AppliedTo(int64_t time_us) {
  return {.frontier_us = time_us, .has_caught_up = true, .has_heartbeats = true};
}

TEST(Lag, ChargesTheAwaitedLegWithWhatTheOthersDoNotExplain) {
  const Lag latest{20ms, 5ms, 1ms};
  EXPECT_EQ(FreshnessHeaderValue(SplitLag(9s, {latest, Leg::kConnector})),
            "lag=9.000, connector=8.994, kafka=0.005, apply=0.001");
  EXPECT_EQ(FreshnessHeaderValue(SplitLag(9s, {latest, Leg::kKafka})),
            "lag=9.000, connector=0.020, kafka=8.979, apply=0.001");
  EXPECT_EQ(FreshnessHeaderValue(SplitLag(9s, {latest, Leg::kApply})),
            "lag=9.000, connector=0.020, kafka=0.005, apply=8.975");
}

TEST(Lag, PartsAddUpThoughClocksDisagree) {
  EXPECT_EQ(FreshnessHeaderValue(SplitLag(1s, {{1h, 0s, -5s}, Leg::kKafka})),
            "lag=1.000, connector=1.000, kafka=0.000, apply=0.000");
}

TEST(Lag, IsUnknownWithoutAFrontier) {
  EXPECT_EQ(FreshnessHeaderValue(MeasureLag(AppliedTo(0), Monitor())), "unknown");
}

TEST(Lag, RisesThoughTheSourcesClockIsAhead) {
  StoreStatus status = AppliedTo(WallClockUs() + kHour);
  status.trail.read_us = WallClockUs() - kHour;
  EXPECT_GE(MeasureLag(status, Monitor()).value_or(Lag()).total(), 1h);
}

TEST(Lag, CountsChangesThatAreReadAndNotCommittedAsApplying) {
  Monitor monitor;
  ChangeBatch batch({});
  const int64_t source_us = WallClockUs() - 2 * kHour;
  batch.AddPassedOver({.sent_ns = (source_us + kHour) * 1000, .position = {.time_us = source_us}});
  const int64_t read_us = monitor.BatchRead(batch, false, 0);
  const Lag latest = monitor.FlowAt(read_us + 24 * kHour).latest;
  EXPECT_EQ(latest.connector, 1h);
  EXPECT_EQ(latest.kafka.count(), read_us - source_us - kHour);
  EXPECT_EQ(latest.apply, 24h);
  monitor.BatchCommitted({}, 1ms, read_us);
  EXPECT_LT(monitor.FlowAt(read_us + 24 * kHour).latest.apply, 24h);
}

TEST(Lag, ForgetsABacklogsDelayOnceTheFrontierHasPassedIt) {
  Monitor monitor;
  const int64_t now_us = WallClockUs();
  ChangeBatch batch({});
  batch.AddPassedOver({.sent_ns = (now_us - kHour) * 1000, .position = {now_us - kHour}});
  EXPECT_GE(monitor.FlowAt(monitor.BatchRead(batch, false, now_us - kHour)).latest.kafka, 1h);
  EXPECT_LT(monitor.FlowAt(monitor.BatchRead(ChangeBatch({}), false, now_us)).latest.kafka, 1h);
}

TEST(MaxStaleness, TakesANumberAndAUnit) {
  const std::vector<std::pair<std::string, std::chrono::microseconds>> cases = {
      {"5", 5s}, {"0", 0s}, {"500ms", 500ms}, {" 1.5 S ", 1500ms}, {"2min", 2min}, {"1h", 1h}, {"1d", 24h}};
  for (const auto& [text, length] : cases) EXPECT_EQ(ParseMaxStaleness(text).OrThrow(), length) << text;
  EXPECT_GT(ParseMaxStaleness("1e300d").OrThrow(), 24h * 36500);
  for (const char* text : {"", "s", "-1s", "nan", "inf", "5m", "5s5", "1e999"}) {
    const auto parsed = ParseMaxStaleness(text);
    ASSERT_FALSE(parsed.ok()) << text;
    EXPECT_EQ(parsed.error().sqlstate, sqlstate::kBadParameter);
  }
}

TEST(MaxStaleness, PassesOnlyAWholeStoreThatIsShownFresh) {
  const Monitor monitor;
  const auto outcome = [&](const StoreStatus& status) {
    const Status fresh = RequireFresh(status, monitor, 2h);
    return fresh.ok() ? "ok" : fresh.error().sqlstate;
  };
  const StoreStatus fresh = AppliedTo(WallClockUs() - kHour);
  EXPECT_EQ(outcome(fresh), "ok");
  std::vector<StoreStatus> refused(5, fresh);
  refused[0].frontier_us -= 2 * kHour;
  refused[1].frontier_us = 0;
  refused[2].has_caught_up = false;
  refused[3].incomplete = Error{};
  refused[4].changes_waiting = 1;
  for (const StoreStatus& status : refused) EXPECT_EQ(outcome(status), sqlstate::kTooOld) << &status - refused.data();
}

TEST(Diagnosis, ClaimsNoMoreThanTheEvidenceShows) {
  constexpr int64_t kNow = 100 * kHour;
  constexpr int64_t kLongAgo = kNow - 60 * kSecond;
  constexpr Evidence::Pulse kBeating{kLongAgo, kNow - kSecond};
  constexpr Evidence::Pulse kEnded{kLongAgo, kLongAgo};
  StoreStatus status;
  Evidence evidence;
  const auto receive = [&](Lag latest) {
    evidence.last_change_us = kNow;
    evidence.flow.latest = latest;
  };
  const auto without_heartbeats = [&](Evidence::Pulse pulse) {
    status.has_heartbeats = false;
    evidence.connector_pulse = pulse;
  };
  const std::vector<std::pair<std::string_view, std::function<void()>>> cases = {
      {"source_silent", [] {}},
      {"fresh", [&] { status.frontier_us = kNow - kSecond; }},
      {"stopped", [&] { evidence.stop_cause = Error{}; }},
      {"registry_down", [&] { evidence.registry_outage = Error{}; }},
      {"kafka_down", [&] { evidence.kafka_outage = Error{}; }},
      {"transaction_held", [&] { evidence.holdup = Error{}; }},
      {"catching_up", [&] { status.has_caught_up = false; }},
      {"catching_up", [&] { evidence.kafka_up = false; }},
      {"incomplete", [&] { status = {.frontier_us = kNow, .has_caught_up = true, .incomplete = Error{}}; }},
      {"behind", [&] { evidence.records_left = 1; }},
      {"behind",
       [&] {
         receive({1s, 59s, 0s});
       }},
      {"connector_behind",
       [&] {
         receive({59s, 1s, 0s});
       }},
      {"source_stalled", [&] { evidence.connector_pulse = kBeating; }},
      {"connector_down", [&] { evidence.connector_pulse = kEnded; }},
      {"source_silent", [&] { evidence.connector_pulse = Evidence::Pulse{.watched_since_us = kNow - kSecond}; }},
      {"idle_or_stalled", [&] { without_heartbeats(kBeating); }},
      {"connector_down", [&] { without_heartbeats(kEnded); }},
      {"idle_or_stalled", [&] { status = {.has_caught_up = true}; }},
  };
  for (const auto& entry : cases) {
    status = AppliedTo(kLongAgo);
    evidence = {.now_us = kNow, .kafka_up = true, .last_change_us = kLongAgo};
    entry.second();
    EXPECT_EQ(Diagnose(status, evidence).name(), entry.first) << "case " << &entry - cases.data();
  }
}

TEST(Samples, KeepOnlyTheLatest) {
  Monitor monitor;
  for (size_t i = 0; i <= Monitor::kSamplesMax; ++i) monitor.AddSample(Lag{.apply = std::chrono::seconds(i)});
  EXPECT_EQ(monitor.LatestSamples(SIZE_MAX).front().lag.value_or(Lag()).apply, 1s);
  EXPECT_EQ(monitor.LatestSamples(1).front().lag.value_or(Lag()).apply, std::chrono::seconds(Monitor::kSamplesMax));
}

TEST(StatusTables, HaveNullForWhatIsUnknown) {
  Monitor monitor;
  monitor.KafkaAnswered({{.topic = "orders", .partition = 2, .end = 10}});
  const StoreStatus status{.partitions = {{.topic = "orders", .partition = 2, .next_offset = 3}},
                           .views = {{"totals", 5, 1}}};
  std::string text;
  for (const StatusTable& table : StatusTables()) {
    table.visit_rows(status, monitor, [&](RowView row) {
      ASSERT_EQ(row.size(), table.columns.size());
      for (const Value value : row.first(std::min<size_t>(row.size(), 8))) {
        text += value.is_null() ? "-" : value.has_bytes() ? std::string(value.bytes()) : std::to_string(value.as_int());
        text += ' ';
      }
    });
  }
  EXPECT_EQ(text, "catching_up 0 - - - - - 7 totals 5 1 0 orders 2 3 10 7 - ");
}

}  // namespace
}  // namespace viewkeeper
