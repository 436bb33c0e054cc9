#include "service/source/connector_plan.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

namespace viewkeeper {
namespace {

constexpr const char* kJsonConverter = "org.apache.kafka.connect.json.JsonConverter";

// A Java pattern for exactly `text`, free of the commas, colons and spaces at which Debezium cuts its lists.
std::string Pattern(const std::string& text) {
  std::string pattern;
  for (const char letter : text) {
    if (absl::ascii_isalnum(letter) || letter == '_' || !absl::ascii_isascii(letter)) {
      pattern += letter;
    } else {
      pattern += letter == '.' ? "\\." : fmt::format("\\x{:02x}", static_cast<int>(letter));
    }
  }
  return pattern;
}

void SetConnection(const RootTree& tree, const ConnectorOptions& options, ConnectorSettings& settings) {
  settings.Set("name", tree.InstallationName());
  settings.Set("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
  // JDBC cannot use a Unix socket.
  settings.Set("database.hostname", options.address.host.starts_with('/') ? "localhost" : options.address.host);
  settings.Set("database.port", options.address.port);
  settings.Set("database.user", options.address.user);
  settings.Set("database.password", "${env:SOURCE_PASSWORD}");
  settings.Set("database.dbname", options.address.database);
  settings.Set("plugin.name", "pgoutput");
  settings.Set("slot.name", tree.InstallationName());
  settings.Set("publication.name", tree.InstallationName());
  settings.Set("publication.autocreate.mode", "disabled");
  settings.Set("topic.prefix", options.topic_prefix);
  Names tables;
  for (const TableName& table : tree.Published()) tables.push_back(Pattern(table.Dotted()));
  settings.Set("table.include.list", absl::StrJoin(tables, ","));
}

void SetEvents(ConnectorSettings& settings) {
  settings.Set("skipped.operations", "none");
  settings.Set("tombstones.on.delete", "false");
  // The default sends NULL for a value that it cannot convert.
  settings.Set("event.converting.failure.handling.mode", "fail");
  settings.Set("provide.transaction.metadata", "true");
  settings.Set("heartbeat.interval.ms", "1000");
  settings.Set("heartbeat.action.query", HeartbeatStatement());
  settings.Set("key.converter", kJsonConverter);
  settings.Set("key.converter.schemas.enable", "false");
  settings.Set("key.converter.replace.null.with.default", "false");
  settings.Set("value.converter", kJsonConverter);
  // Without them, a decimal whose scale has been altered would be misread. They compress to almost nothing.
  settings.Set("value.converter.schemas.enable", "true");
  settings.Set("value.converter.replace.null.with.default", "false");
  settings.Set("producer.override.compression.type", "lz4");
}

void SetKeys(const RootTree& tree, ConnectorSettings& settings) {
  Names keys;
  for (const RootedTable& table : tree.routed) {
    Names columns;
    for (const Names* part : {&table.root_columns, &table.key}) {
      for (const std::string& column : *part) {
        if (std::ranges::count(columns, Pattern(column)) == 0) columns.push_back(Pattern(column));
      }
    }
    if (columns.size() > table.key.size()) {
      keys.push_back(Pattern(table.name.Dotted()) + ":" + absl::StrJoin(columns, ","));
    }
  }
  if (!keys.empty()) settings.Set("message.key.columns", absl::StrJoin(keys, ";"));
}

std::string RoutingFields(const RootedTable& table) {
  Names fields;
  for (const std::string& column : table.root_columns) {
    if (column.find_first_of(".,") != std::string::npos) {
      Throw(MakeError(sqlstate::kNotSupported, "Debezium cannot choose a partition by the column {} of {}",
                      QuoteName(column), table.name.Dotted())
                .WithHint("rename it, so that its name holds no dot or comma"));
    }
    fields.push_back("change." + column);
  }
  return absl::StrJoin(fields, ",");
}

// Kafka's own partitioner hashes the key's field names too, and so would part a root from its children.
void SetRouting(const RootTree& tree, const ConnectorOptions& options, const std::string& topic,
                ConnectorSettings& settings) {
  std::map<std::string, Names> topics_by_fields;
  Names all_topics;
  for (const RootedTable& table : tree.routed) {
    all_topics.push_back(Pattern(DefaultTopic(options.topic_prefix, table.name)));
    topics_by_fields[RoutingFields(table)].push_back(all_topics.back());
  }
  Names steps;
  for (const auto& [fields, topics] : topics_by_fields) {
    const std::string& step = steps.emplace_back(fmt::format("partition{}", steps.size() + 1));
    settings.Set("predicates." + step + ".type", "org.apache.kafka.connect.transforms.predicates.TopicNameMatches");
    settings.Set("predicates." + step + ".pattern", absl::StrJoin(topics, "|"));
    settings.Set("transforms." + step + ".type", "io.debezium.transforms.partitions.PartitionRouting");
    settings.Set("transforms." + step + ".predicate", step);
    settings.Set("transforms." + step + ".partition.payload.fields", fields);
    settings.Set("transforms." + step + ".partition.topic.num", std::to_string(options.partitions));
  }
  settings.Set("transforms.route.type", "org.apache.kafka.connect.transforms.RegexRouter");
  settings.Set("transforms.route.regex", absl::StrJoin(all_topics, "|"));
  settings.Set("transforms.route.replacement", topic);
  settings.Set("predicates", absl::StrJoin(steps, ","));
  settings.Set("transforms", absl::StrJoin(steps, ",") + ",route");
}

// Connect creates the topics, so that they keep every record and have the partitions that the routing counts on.
// The transaction topic gets the default of one, which keeps its END records in commit order.
void SetTopics(const ConnectorOptions& options, const std::string& topic, ConnectorSettings& settings) {
  settings.Set("topic.creation.groups", "routed,heartbeats");
  for (const std::string group : {"default", "routed", "heartbeats"}) {
    const std::string prefix = "topic.creation." + group + ".";
    settings.Set(prefix + "partitions", group == "routed" ? std::to_string(options.partitions) : "1");
    settings.Set(prefix + "replication.factor", "-1");
    settings.Set(prefix + "cleanup.policy", "delete");
    settings.Set(prefix + "retention.ms", group == "heartbeats" ? "3600000" : "-1");
    settings.Set(prefix + "retention.bytes", "-1");
  }
  settings.Set("topic.creation.routed.include", Pattern(topic));
  settings.Set("topic.creation.heartbeats.include", Pattern("__debezium-heartbeat." + options.topic_prefix));
}

}  // namespace

ConnectorSettings PlanConnector(const RootTree& tree, const ConnectorOptions& options) {
  const std::string topic = AsTopicName(options.topic_prefix + "." + tree.root.name);
  ConnectorSettings settings;
  SetConnection(tree, options, settings);
  SetEvents(settings);
  SetKeys(tree, settings);
  SetRouting(tree, options, topic, settings);
  SetTopics(options, topic, settings);
  return settings;
}

std::string HeartbeatStatement() {
  return "INSERT INTO " + kHeartbeatTable.Dotted() +
         " VALUES (1, now(), pg_current_snapshot()::text) ON CONFLICT (id) DO UPDATE SET beat_at = now(), "
         "snapshot = excluded.snapshot";
}

std::string DefaultTopic(const std::string& prefix, const TableName& table) {
  return AsTopicName(prefix + "." + table.Dotted());
}

std::string AsTopicName(const std::string& text) {
  std::string name;
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    if (absl::ascii_isalnum(byte) || letter == '.' || letter == '-') {
      name += letter;
    } else if ((byte & 0xc0) != 0x80) {
      name += byte >= 0xf0 ? "__" : "_";  // One for each of Java's UTF-16 units.
    }
  }
  return name;
}

}  // namespace viewkeeper
