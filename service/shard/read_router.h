#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "service/http/target.h"
#include "views/engine/schema.h"
#include "views/engine/view_reader.h"
#include "views/plan/sharding.h"

namespace viewkeeper {

// Tells from a read's URL which partition has its whole answer. Bad URLs throw as a route's handler does. Immutable.
class ReadRouter {
 public:
  struct RoutedView {
    ViewInfo info;
    ShardedView shards;
  };

  ReadRouter(const Schema& schema, std::shared_ptr<const Sharding> sharding);

  const std::vector<RoutedView>& views() const { return views_; }
  // The one that /v1/views/NAME/... names.
  const RoutedView& ViewOf(const Target& target) const;

  // Each is absent if the URL does not give the root's key. Requires: the view is divided.
  std::optional<int32_t> PartitionOfKey(const RoutedView& view, const Target& target, int32_t partitions) const;
  std::optional<int32_t> PartitionOfList(const RoutedView& view, const Target& target, int32_t partitions) const;

 private:
  std::optional<int32_t> PartitionOf(const RoutedView& view, const std::vector<RowFilter>& bounds,
                                     int32_t partitions) const;

  const Conventions conventions_;
  const std::shared_ptr<const Sharding> sharding_;
  std::vector<RoutedView> views_;
};

}  // namespace viewkeeper
