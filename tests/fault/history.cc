#include "tests/fault/history.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "tests/fault/child.h"
#include "tests/simulation/connector.h"
#include "tests/simulation/views.h"

namespace viewkeeper::fault {
namespace {

constexpr size_t kStepsForEachScrub = 9;

Schema Compile(bool orders_own_items, bool is_edited) {
  std::string text = simulation::SchemaText(orders_own_items);
  if (is_edited) {
    const int edits = absl::StrReplaceAll(
        {{"FROM items;", "FROM items WHERE id > 0;"}, {"GROUP BY o.id, c.tag", "WHERE o.id > 0 GROUP BY o.id, c.tag"}},
        &text);
    if (edits < 2) Fail("the simulation's views can no longer be edited");
    text += fmt::format("CREATE MATERIALIZED VIEW {} AS SELECT * FROM orders;", kAddedView);
  }
  return Schema::Compile({{"simulation.sql", text}}, {}).OrThrow();
}

const Schema& SchemaOf(uint64_t seed, bool is_edited) {
  static const std::array schemas = {Compile(false, false), Compile(true, false), Compile(true, true),
                                     Compile(false, true)};
  return schemas[seed % 2 + (is_edited ? 2 : 0)];
}

Views Recompute(Replica& replica) {
  simulation::Tables tables;
  for (size_t table = 0; table < tables.size(); ++table) {
    for (const std::string& text : replica.Dump(fmt::format("all_{}", simulation::kTableNames[table]))) {
      simulation::Row row = simulation::ParseRow(text);
      tables[table].emplace(row.id, std::move(row));
    }
  }
  return simulation::Recompute(tables);
}

// Some of what has been sent and not delivered, or all of it if the step settles.
void Deliver(const simulation::Connector& connector, simulation::World& world, Step& step) {
  for (int32_t partition = 0; partition < std::ssize(connector.partitions()); ++partition) {
    const std::vector<Event>& events = connector.partitions()[partition];
    int64_t offset = step.offsets.contains(partition) ? step.offsets[partition] : 0;
    const int64_t end = step.settles ? std::ssize(events) : std::min(std::ssize(events), offset + world.Below(30));
    for (; offset < end; step.offsets[partition] = ++offset)
      step.deliveries.push_back({events[offset], partition, offset});
  }
}

}  // namespace

History::History(uint64_t seed, size_t step_count)
    : schema(SchemaOf(seed, false)), edited_schema(SchemaOf(seed, true)) {
  simulation::Counters unused;
  simulation::World world(seed, unused);
  simulation::Source database(world);
  simulation::Connector connector(world, database);
  Replica replica(std::nullopt);
  replica.Start(schema, {});
  steps.push_back({.views = Recompute(replica)});
  for (size_t number = 1; number <= step_count; ++number) {
    // The feed begins at the first step that settles.
    Step step{.settles = number == 1 || number == step_count || world.OneIn(4),
              .scrubs = number % kStepsForEachScrub == 0,
              .offsets = steps.back().offsets};
    while (step.deliveries.empty()) {
      for (int64_t left = world.Below(50); left > 0; --left) database.Step();
      if (number > 1 && world.OneIn(3)) connector.Disturb();
      while (connector.Send()) continue;
      Deliver(connector, world, step);
    }
    for (const auto& [event, partition, offset] : step.deliveries) replica.Add(event, partition, offset);
    replica.Apply();
    if (step.settles) replica.engine().Settle().OrThrow();
    replica.engine().Commit().OrThrow();
    step.views = Recompute(replica);
    steps.push_back(std::move(step));
  }
  source = simulation::Recompute(database.tables());
  std::erase_if(source, [](const auto& view) { return view.second.empty(); });
  if (!IsInDoubt(*replica.engine().status()) && DumpViews(replica) != source)
    Fail("with no fault, the history of seed {} does not end as its source", seed);
}

Views DumpViews(Replica& replica) {
  Views views;
  for (const ViewStatus& view : replica.engine().status()->views) {
    Lines rows = replica.Dump(view.name);
    std::ranges::sort(rows);
    if (!rows.empty()) views[view.name] = std::move(rows);
  }
  return views;
}

void RequireRows(std::string_view what, Lines actual, const Lines& expected) {
  std::ranges::sort(actual);
  if (actual == expected) return;
  const auto [has, wants] = std::ranges::mismatch(actual, expected);
  Fail("{} has [{}] where the model has [{}]", what, has != actual.end() ? *has : "",
       wants != expected.end() ? *wants : "");
}

}  // namespace viewkeeper::fault
