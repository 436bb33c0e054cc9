#include "service/metrics/diagnosis.h"

namespace viewkeeper {
namespace {

// Below kFreshLagMax, so that what ended along with the freshness is never taken to be going on.
constexpr std::chrono::microseconds kRecent = kFreshLagMax - std::chrono::seconds(1);

constexpr std::string_view kAddHeartbeats =
    "add the table viewkeeper_heartbeat, which `viewkeeper source sql` and `viewkeeper source connector` set up, and "
    "include its topic in --topics";

Diagnosis Of(Condition condition, const Error& error) {
  return {condition, error.place.empty() ? error.message : error.place + ": " + error.message, error.hint};
}

bool IsRecent(int64_t time_us, const Evidence& evidence) { return evidence.now_us - time_us <= kRecent.count(); }

// Requires: all that Kafka holds has been applied, and nothing has come for a while.
Diagnosis DiagnoseSilence(const StoreStatus& status, const Evidence& evidence) {
  const std::optional<Evidence::Pulse>& pulse = evidence.connector_pulse;
  const bool is_running = pulse && IsRecent(pulse->beat_after_us, evidence);
  if (pulse && !is_running && !IsRecent(pulse->watched_since_us, evidence)) {
    return {Condition::kConnectorDown,
            "Kafka answers, but the connector writes nothing to it, not even to its own heartbeat topic",
            "see the connector's status and log in Kafka Connect, and check that it can reach the database"};
  }
  if (!status.has_heartbeats) {
    return {
        Condition::kIdleOrStalled,
        fmt::format("{}no change has come lately, and without source heartbeats an idle source looks the same as {}",
                    is_running ? "the connector runs, but " : "",
                    is_running ? "a stalled WAL sender" : "a dead connector or a stalled WAL sender"),
        std::string(kAddHeartbeats)};
  }
  if (is_running) {
    return {Condition::kSourceStalled,
            "the connector runs, but source heartbeats no longer come through the database's log",
            "look for a stuck WAL sender in pg_stat_replication and pg_replication_slots, and run `viewkeeper source "
            "doctor`"};
  }
  return {Condition::kSourceSilent,
          "Kafka answers, but source heartbeats have stopped: the connector or the database's WAL sender has stalled",
          "run `viewkeeper source doctor`; permission to describe the topic __debezium-heartbeat.PREFIX lets "
          "viewkeeper tell the two apart"};
}

}  // namespace

Diagnosis Diagnose(const StoreStatus& status, const Evidence& evidence) {
  if (evidence.stop_cause) return Of(Condition::kStopped, *evidence.stop_cause);
  if (evidence.kafka_outage) return Of(Condition::kKafkaDown, *evidence.kafka_outage);
  if (evidence.registry_outage) return Of(Condition::kRegistryDown, *evidence.registry_outage);
  if (evidence.holdup) return Of(Condition::kTransactionHeld, *evidence.holdup);
  if (!status.has_caught_up) {
    return {Condition::kCatchingUp,
            fmt::format("reading the topics for the first time, with {} records left", evidence.records_left),
            "if no records are read, check --brokers and --topics"};
  }
  if (status.is_restored) {
    return {Condition::kCatchingUp,
            fmt::format("reading on from where the backup was taken, with {} records left", evidence.records_left)};
  }
  if (const std::optional<Error> gap = WhyIncomplete(status)) return Of(Condition::kIncomplete, *gap);
  if (status.frontier_us != 0 && std::chrono::microseconds(evidence.now_us - status.proven_to_us()) <= kFreshLagMax) {
    return {Condition::kFresh, "the views are up to date with the source"};
  }
  if (!evidence.kafka_up) return {Condition::kCatchingUp, "waiting for the first answer from Kafka"};
  const Lag& latest = evidence.flow.latest;
  const bool is_receiving = IsRecent(evidence.last_change_us, evidence);
  if (evidence.records_left > 0 || (is_receiving && latest.kafka + latest.apply > latest.connector)) {
    return {Condition::kBehind,
            fmt::format("changes are applied late, and {} records wait in Kafka", evidence.records_left),
            "if this lasts, check this machine's processor, disk and network, and the fan-out that `viewkeeper check` "
            "prints"};
  }
  if (is_receiving) {
    return {Condition::kConnectorBehind, "changes arrive, but they are already old when the connector sends them",
            "the connector may be taking a snapshot or working off a backlog; if not, compare the machines' clocks"};
  }
  return DiagnoseSilence(status, evidence);
}

}  // namespace viewkeeper
