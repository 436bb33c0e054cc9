#pragma once

#include <cstdint>
#include <string>

#include "service/cdc/connector_settings.h"
#include "service/source/postgres.h"
#include "service/source/root_tree.h"

namespace viewkeeper {

struct ConnectorOptions {
  SourceAddress address;
  std::string topic_prefix;
  int64_t partitions = 1;
};

// Debezium's settings for what InstallationSql() publishes. Throws a Failure on a name that Debezium cannot route by.
ConnectorSettings PlanConnector(const RootTree& tree, const ConnectorOptions& options);

// What the connector runs every second.
std::string HeartbeatStatement();

// The topic that Debezium gives a table, before any routing.
std::string DefaultTopic(const std::string& prefix, const TableName& table);

// With an underscore for each character that Kafka does not allow in a topic's name.
std::string AsTopicName(const std::string& text);

}  // namespace viewkeeper
