#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "service/cdc/connector_settings.h"
#include "service/kafka/kafka_options.h"
#include "service/source/finding.h"
#include "service/source/source_tables.h"
#include "views/engine/schema.h"
#include "views/engine/store_status.h"

namespace viewkeeper {

// What the checks look at. Each makes do with the parts that are present.
struct Patient {
  Schema schema;
  SourceTables tables;  // The source's own if it is at hand, or else the declared ones.
  std::optional<ConnectorSettings> connector;
  std::optional<StoreStatus> store;

  // Those of `tables` that some view reads.
  std::vector<const SourceTable*> StoredTables() const;
};

// These throw a Failure only if they cannot look.
void ExamineDatabase(const Patient& patient, Postgres& source, uint64_t slot_lag_bytes_max, Findings& findings);
void ExamineFedTables(const Patient& patient, Postgres& source, Findings& findings);
// Requires: the patient has a connector.
void ExamineConnector(const Patient& patient, Findings& findings);
void ExamineTopics(const Patient& patient, const KafkaOptions& kafka, Findings& findings);

// For a converter that writes defaults in place of NULLs: a fault, if a stored column could be affected.
void ReportNullsAsDefaults(const Patient& patient, Findings& findings);

bool SendsTransactions(const ConnectorSettings& connector);
std::string TransactionTopic(const ConnectorSettings& connector);  // Unless a transform renames it.

// The columns of a table's Kafka key.
Names MessageKey(const ConnectorSettings& connector, const SourceTable& table);

}  // namespace viewkeeper
