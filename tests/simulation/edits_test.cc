// Schemas are edited at random points of a random history, with crashes. After every commit the served views must equal
// those of a fresh store that has read the same records under the served schema, and each feed must add up to its view.
// VIEWKEEPER_SEEDS and VIEWKEEPER_SEED work as in simulation_test.cc.

#include <absl/strings/str_join.h>
#include <gtest/gtest.h>

#include <functional>

#include "tests/harness/replica.h"
#include "tests/simulation/connector.h"
#include "tests/simulation/seeds.h"
#include "tests/simulation/views.h"
#include "views/base/big_endian.h"
#include "views/engine/feed_reader.h"
#include "views/engine/garbage.h"

namespace viewkeeper::simulation {
namespace {

constexpr int64_t kEvents = 400;
constexpr uint64_t kSeeds = 60;
constexpr uint64_t kSeedsForEachOnDisk = 12;
constexpr int64_t kStartOf2027Us = 1'798'761'600'000'000;

struct Choice {
  std::string name;
  std::vector<std::string> selects;
};

// Between them they regroup tables, and need hidden stages, summaries, indexes, timers and both kinds of errors.
const std::vector<Choice> kChoices = {
    {"totals",
     {"SELECT o.id, count(i.id) AS n, sum(i.amount) AS total FROM orders o LEFT JOIN items i ON i.order_id = o.id "
      "GROUP BY o.id",
      "SELECT o.id, s.* FROM orders o, LATERAL (SELECT count(*) AS n, max(amount) AS total FROM items "
      "WHERE order_id = o.id) s",
      "SELECT order_id AS id, count(DISTINCT tag) AS n, min(amount) AS total FROM items GROUP BY order_id"}},
    {"upon_totals",
     {"SELECT n, count(*) AS orders FROM totals GROUP BY n",
      "SELECT c.id, t.id AS order_id FROM customers c JOIN totals t ON t.n = c.id"}},
    {"lines",
     {"SELECT s.id, i.tag, c.note FROM scans s JOIN items i ON i.id = s.item_id JOIN orders o ON o.id = i.order_id "
      "LEFT JOIN customers c ON c.id = o.customer_id",
      "SELECT i.id, (SELECT string_agg(s.note, ',' ORDER BY s.id) FROM scans s WHERE s.item_id = i.id) AS notes "
      "FROM items i"}},
    {"notes", {"SELECT id, note FROM items", "SELECT id, tag, note FROM orders"}},
    {"ranks",
     {"SELECT id, amount FROM items ORDER BY amount DESC NULLS LAST, id LIMIT 5",
      "SELECT DISTINCT ON (order_id) order_id, id FROM items ORDER BY order_id, amount DESC NULLS LAST",
      "SELECT count(*) AS n, sum(amount) AS total FROM scans"}},
    {"tags", {"SELECT tag FROM orders UNION ALL SELECT tag FROM scans", "SELECT region_id, tag FROM customers"}},
    {"due",
     {"SELECT id FROM orders WHERE now() > timestamptz '2027-01-01Z' + id * interval '3 s'",
      "SELECT id, now() > timestamptz '2027-01-01Z' + id * interval '1 s' AS is_late FROM items"}},
    {"faulty",
     {"SELECT id, 12 / (id % 5) AS share FROM orders",
      "SELECT 12 / (id % 13) AS share, count(*) AS n FROM customers GROUP BY 1"}},
};

[[noreturn]] void Fail(std::string message) { Throw(Error{.message = std::move(message)}); }

void RequireSame(const std::string& what, Lines actual, Lines expected) {
  std::ranges::sort(actual);
  std::ranges::sort(expected);
  if (actual != expected)
    Fail(fmt::format("{} is [{}], not [{}]", what, absl::StrJoin(actual, "; "), absl::StrJoin(expected, "; ")));
}

class Editing {
 public:
  Editing(std::optional<StoreKind> store, uint64_t seed, Counters& counters)
      : world_(seed, counters), source_(world_), connector_(world_, source_), replica_(store) {
    options_ = {.clock_us = kStartOf2027Us, .feed = {.seed = seed}, .forgets_columns = world_.OneIn(3)};
    options_.budget.total_bytes = size_t{16384} << world_.Below(8);
    if (!options_.forgets_columns && world_.OneIn(3)) retain_ = {"orders=tag IS DISTINCT FROM 'c'"};
    for (const Choice& choice : kChoices) selects_[choice.name] = choice.selects[0];
    wanted_ = Compile({"customers.*", "orders.*", "items.*", "scans.*"});
    replica_.Start(wanted_.value(), options_);
    Commit();
  }

  void Run() {
    while (connector_.events_sent() < kEvents) {
      RunSource();
      const int64_t choice = world_.Below(100);
      if (choice < 50) Deliver(world_.Below(offsets_.size()), world_.OneIn(4) ? 1000 : 1 + world_.Below(7));
      if (choice >= 50 && choice < 57) Edit();
      if (choice >= 57 && choice < 61) Crash();
      if (choice >= 61 && choice < 67) MoveClock();
      if (choice >= 67 && choice < 71) Settle();
      if (choice == 71) Upgrade();
      for (int64_t steps = world_.Below(world_.OneIn(6) ? 400 : 8); steps > 0 && engine().AwaitsRebuilding(); --steps)
        engine().RebuildSome().OrThrow();
      if (world_.OneIn(4)) Commit();
    }
    while (engine().AwaitsRebuilding()) {
      engine().RebuildSome().OrThrow();
      if (!engine().CanRebuildMore()) Commit();
    }
    Settle();
    if (engine().schema().text().files[0].text != wanted_.value().text().files[0].text) Fail("the last edit is lost");
    RequireNoGarbage();
  }

 private:
  using Step = std::function<void(Replica&)>;

  struct Follower {
    FeedId id;
    Lines rows;
    std::string definition;
  };

  Engine& engine() { return replica_.engine(); }

  Schema Compile(std::vector<std::string> keep_columns) {
    std::string text = TablesText(true);
    for (const auto& [name, select] : selects_) {
      if (name != "upon_totals" || selects_.contains("totals"))
        text += fmt::format("CREATE MATERIALIZED VIEW {} AS {};\n", name, select);
    }
    if (selects_.contains("totals") && world_.OneIn(2)) text += "CREATE INDEX ON totals (total DESC);\n";
    return Schema::Compile({{"schema.sql", text}}, {.keep_columns = std::move(keep_columns), .retain = retain_})
        .OrThrow();
  }

  void Edit() {
    const std::map<std::string, std::string> before = selects_;
    for (int64_t edits = world_.Below(3); edits > 0; --edits) {
      const Choice& choice = kChoices[world_.Below(kChoices.size())];
      selects_[choice.name] = choice.selects[world_.Below(choice.selects.size())];
      if (world_.OneIn(3) && selects_.size() > 2) selects_.erase(choice.name);
    }
    const Schema schema = Compile({});
    const bool is_building = engine().status()->rebuild.has_value();
    const Status taken = engine().ChangeSchema(schema);
    world_.Count("edit during a rebuild", taken.ok() && is_building);
    world_.Count("edit that needs a bootstrap", !taken.ok());
    if (taken.ok()) {
      wanted_ = schema;
    } else if (options_.forgets_columns && taken.error().message.ends_with("never stored")) {
      selects_ = before;
    } else {
      Throw(taken.error());
    }
  }

  void RunSource() {
    for (int64_t steps = world_.Below(12); steps > 0; --steps) {
      source_.Step();
      for (int64_t left = world_.OneIn(4) ? world_.Below(7) : 0; left > 0; --left) connector_.Send();
      if (world_.OneIn(80)) connector_.Disturb();
    }
    offsets_.resize(connector_.partitions().size());
  }

  void Do(Step step) {
    step(replica_);
    uncommitted_.push_back(std::move(step));
  }

  void Deliver(size_t partition, size_t records) {
    const std::vector<Event>& all = connector_.partitions()[partition];
    const size_t first = offsets_[partition];
    offsets_[partition] = first + std::min(records, all.size() - first);
    world_.Count("changes during a rebuild", offsets_[partition] > first && engine().status()->rebuild);
    Do([partition, first, end = offsets_[partition], this](Replica& replica) {
      for (size_t offset = first; offset < end; ++offset)
        replica.Add(connector_.partitions()[partition][offset], static_cast<int32_t>(partition),
                    static_cast<int64_t>(offset));
      replica.Apply();
    });
  }

  // Only a commit that has something to write stores the clock, so a record goes with it.
  void MoveClock() {
    const int64_t time_us = engine().clock_us() + (world_.Below(20) - 3) * 1'000'000;
    Do([time_us, number = ++clock_moves_](Replica& replica) {
      replica.engine().SetClock(time_us).OrThrow();
      replica.SetProgress({"clock", 0, number});
      replica.Apply();
    });
  }

  void Settle() {
    for (size_t partition = 0; partition < offsets_.size(); ++partition) Deliver(partition, SIZE_MAX);
    Do([](Replica& replica) { replica.engine().Settle().OrThrow(); });
    Commit();
  }

  void Crash() {
    const std::optional<RebuildStatus> before = engine().status()->rebuild;
    const bool is_same_edit = committed_edit_ == &wanted_.value().plan();
    uncommitted_.clear();
    offsets_ = committed_offsets_;
    replica_.Start(wanted_.value(), options_);
    const std::optional<RebuildStatus> after = engine().status()->rebuild;
    if (before && is_same_edit && after && after->rows_copied != before->rows_copied) Fail("the rebuild began again");
    world_.Count("rebuild resumed", is_same_edit && after && after->rows_copied > 0);
    Commit();
  }

  // As if another release, which plans some things otherwise, had written the store.
  void Upgrade() {
    Commit();
    StoredCatalog catalog = StoredCatalog::Read(replica_.store().writer_view()).value();
    catalog.units[world_.Below(catalog.units.size())].fingerprint += "by an earlier release";
    catalog.Write(replica_.store());
    replica_.store().Commit().OrThrow();
    replica_.Start(wanted_.value(), options_);
    if (!engine().MustRebuildFirst() && engine().AwaitsRebuilding() && engine().status()->rebuild)
      Fail("another release's plan was taken for this one's");
    world_.Count("new release");
    for (auto& [name, follower] : followers_) follower.definition.clear();
    replica_.Apply();
    Commit();
  }

  void Commit() {
    engine().Commit().OrThrow();
    committed_offsets_ = offsets_;
    committed_edit_ = &edits_.emplace_back(wanted_.value()).plan();
    const bool has_swapped = std::exchange(version_, engine().schema_version()) != engine().schema_version();
    if (has_swapped) StartFresh();
    for (Step& step : std::exchange(uncommitted_, {})) {
      step(fresh_.value());
      committed_.push_back(std::move(step));
    }
    Engine& fresh = fresh_.value().engine();
    fresh.Commit().OrThrow();
    const std::shared_ptr<const StoreStatus> status = engine().status();
    world_.Count("swap with a change waiting", has_swapped && status->changes_waiting > 0);
    for (size_t i = 0; i < status->views.size(); ++i) {
      const ViewStatus& view = status->views[i];
      const ViewStatus expected = fresh.status()->views.at(i);
      RequireSame(view.name, replica_.Dump(view.name), fresh_.value().Dump(view.name));
      if (view.rows != expected.rows || view.errors != expected.errors) Fail("wrong counts of " + view.name);
      world_.Count("swap with errors", has_swapped && view.errors > 0);
      Follow(view.name, has_swapped);
    }
    std::erase_if(followers_, [&](const auto& entry) { return !Open(entry.first).ok(); });
  }

  void StartFresh() {
    const auto text = engine().schema().text();
    fresh_.emplace(std::nullopt)
        .Start(Schema::Compile(text.files, text.options).OrThrow(), {.clock_us = kStartOf2027Us});
    for (const Step& step : committed_) step(fresh_.value());
  }

  Result<FeedReader> Open(const std::string& view) { return FeedReader::OpenByName(engine().Read(), view); }

  std::string DefinitionOf(const std::string& name) {
    const std::vector<View>& views = engine().schema().catalog().views;
    return std::ranges::find(views, name, &View::name)->select_sql +
           (name == "upon_totals" ? DefinitionOf("totals") : "");
  }

  void Follow(const std::string& name, bool has_swapped) {
    FeedReader feed = Open(name).OrThrow();
    if (!feed.end()) return;
    const auto text = [&](RowView row) { return RowText(feed.view().columns, row, feed.conventions()); };
    Follower now{feed.end().value(), {}, DefinitionOf(name)};
    for (FeedReader::RowCursor cursor; !cursor.is_done;)
      feed.ReadRows(cursor, [&](RowView row) { return now.rows.emplace_back(text(row)).size(); }).OrThrow();
    Follower follower = std::exchange(followers_.try_emplace(name, now).first->second, now);
    const Status read = feed.ReadChanges(follower.id, [&](const FeedId& /*id*/, const ViewChange& change) {
      if (!change.after.empty()) follower.rows.push_back(text(change.after));
      if (change.before.empty()) return true;
      const auto row = std::ranges::find(follower.rows, text(change.before));
      if (row == follower.rows.end()) Fail("the feed of " + name + " removes a row that it never gave");
      follower.rows.erase(row);
      return true;
    });
    world_.Count("follower told", !read.ok());
    world_.Count("follower kept through a swap", read.ok() && has_swapped);
    if (read.ok()) return RequireSame("the feed of " + name, follower.rows, now.rows);
    if (read.error().sqlstate != FeedReader::kForeign || follower.definition == now.definition) Throw(read.error());
  }

  void RequireNoGarbage() {
    const std::unique_ptr<StoreReader> store = replica_.store().Snapshot().OrThrow();
    const std::set<SpaceId> spaces = SpacesOf(StoredCatalog::Read(*store).value());
    for (const auto cursor = store->Scan({}, Direction::kForward); cursor->Next().OrThrow();) {
      const auto space = static_cast<SpaceId>(ReadBigEndian(cursor->key().substr(0, sizeof(SpaceId))));
      if (space >= kFirstPlannedSpace && !spaces.contains(space)) Fail(fmt::format("space {} was not freed", space));
    }
  }

  World world_;
  Source source_;
  Connector connector_;
  Replica replica_;
  EngineOptions options_;
  std::vector<std::string> retain_;
  std::map<std::string, std::string> selects_;
  std::optional<Schema> wanted_;
  std::vector<Schema> edits_;
  const Plan* committed_edit_ = nullptr;
  int64_t version_ = 0;
  int64_t clock_moves_ = 0;
  std::vector<size_t> offsets_;
  std::vector<size_t> committed_offsets_;
  std::vector<Step> committed_;
  std::vector<Step> uncommitted_;
  std::optional<Replica> fresh_;
  std::map<std::string, Follower> followers_;
};

Counters Edit(std::optional<StoreKind> store) {
  return RunSeeds(kSeeds, store ? kSeedsForEachOnDisk : 1,
                  [&](uint64_t seed, Counters& counters, bool /*is_alone*/) { Editing(store, seed, counters).Run(); });
}

TEST(SchemaEdits, OnRocksDb) { Edit(StoreKind::kRocksDb); }

TEST(SchemaEdits, InMemory) {
  for (const auto& [name, count] : Edit(std::nullopt)) {
    fmt::print("{:9} {}\n", count, name);
    if (name.find("rebuild") != std::string::npos || name.starts_with("swap") || name.starts_with("follower") ||
        name.starts_with("edit")) {
      EXPECT_GT(count, 0) << name;
    }
  }
}

TEST(SchemaEdits, OnSqlite) { Edit(StoreKind::kSqlite); }

}  // namespace
}  // namespace viewkeeper::simulation
