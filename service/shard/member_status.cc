#include "service/shard/member_status.h"

#include "service/http/json_writer.h"
#include "service/http/status_json.h"
#include "service/metrics/freshness.h"
#include "service/metrics/scrape.h"

namespace viewkeeper {
namespace {

void WritePartition(const Placement& placement, int32_t partition, JsonWriter& json) {
  const std::string& owner = placement.OwnerOf(partition);
  const std::optional<Error> not_served = placement.WhyNotServed(partition);
  json.Open('{').Key("partition").Scalar(partition).Key("owner");
  owner.empty() ? json.Null() : json.String(owner);
  json.Key("held").Scalar(placement.shards.contains(partition));
  json.Key("served").Scalar(!not_served).Key("not_served").Fault(not_served);
  if (const std::shared_ptr<OpenShard> shard = placement.Open(partition))
    WriteFreshness(*shard->engine->status(), shard->monitor, json);
  json.Close('}');
}

}  // namespace

std::string MemberJson(const Placement& placement, const ReadRouter& router) {
  std::string text;
  JsonWriter json(text);
  json.Open('{').Key("ready").Scalar(!placement.not_ready).Key("not_ready").Fault(placement.not_ready);
  json.Key("group_fault").Fault(placement.group_fault).Key("member").String(placement.address).Key("members").Open('[');
  for (const std::string& member : placement.members) json.String(member);
  json.Close(']').Key("views").Open('[');
  for (const ReadRouter::RoutedView& view : router.views()) {
    WriteViewShape(view.info, json.Open('{').Key("name").String(view.info.name));
    json.Key("divided").Scalar(view.shards.is_divided).Close('}');
  }
  json.Close(']').Key("shards").Open('[');
  for (int32_t partition = 0; partition < placement.partitions(); ++partition)
    WritePartition(placement, partition, json);
  json.Close(']').Close('}');
  text.push_back('\n');
  return text;
}

std::string MemberMetrics(const Placement& placement, const ForwardCounts& forwards) {
  Scrape scrape;
  scrape.Gauge("member_ready", "1 if this instance's /readyz succeeds.").Add(!placement.not_ready);
  scrape.Gauge("group_up", "1 if Kafka describes the consumer group.")
      .Add(!placement.group_fault && !placement.members.empty());
  scrape.Gauge("group_members", "Instances in the consumer group.").Add(placement.members.size());
  scrape.Counter("forwarded_reads_total", "Reads of a partition that this instance does not serve.")
      .Add(forwards.answered.load(), {{"outcome", "answered"}})
      .Add(forwards.unserved.load(), {{"outcome", "unserved"}});
  for (int32_t partition = 0; partition < placement.partitions(); ++partition) {
    scrape.SetCommonLabels({{"shard", std::to_string(partition)}});
    scrape.Gauge("shard_owned", "1 if the group assigns the partition to this instance.")
        .Add(placement.Owns(partition));
    scrape.Gauge("shard_served", "1 if this instance answers for the partition.")
        .Add(!placement.WhyNotServed(partition));
    if (const std::shared_ptr<OpenShard> shard = placement.Open(partition))
      shard->monitor.AddMetrics(*shard->engine->status(), shard->engine->SizeOnDisk(), scrape);
  }
  return scrape.Text();
}

}  // namespace viewkeeper
