#pragma once

#include <map>
#include <string>
#include <vector>

#include "service/kafka/kafka_options.h"

namespace viewkeeper {

using TopicSettings = std::map<std::string, std::string>;

// The settings in force on each topic, by its name. Throws a Failure if Kafka does not give them.
std::map<std::string, TopicSettings> FetchTopicSettings(const KafkaOptions& kafka,
                                                        const std::vector<std::string>& topics);

}  // namespace viewkeeper
