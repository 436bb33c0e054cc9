#pragma once

#include "service/cli/common_settings.h"
#include "service/feed/publishers.h"
#include "service/ingest/merge_options.h"

// The settings of the change feed, history and publishing. The functions throw a Failure.
namespace viewkeeper {

namespace setting {
extern const Setting kMergeWait;
extern const Setting kPublish;
}  // namespace setting

SettingList FeedSettings();
FeedOptions FeedOptionsOf(const Settings& settings, const Schema& schema);
MergeOptions MergeOptionsOf(const Settings& settings);
Publishers::Topics PublishedTopicsOf(const Settings& settings, const Schema& schema, const KafkaOptions& kafka);

}  // namespace viewkeeper
