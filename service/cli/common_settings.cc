#include "service/cli/common_settings.h"

#include <absl/strings/str_join.h>

#include <array>

#include "service/cli/feed_settings.h"
#include "service/cli/files.h"
#include "service/ingest/timekeeper.h"
#include "views/engine/shard_label.h"
#include "views/value/datetime.h"
#include "views/value/text_form.h"

namespace viewkeeper {

namespace setting {

using enum Setting::Kind;

const Setting kSchema{.name = "schema",
                      .value_name = "PATH",
                      .help = "A file of PostgreSQL DDL, or a folder of .sql files; may be repeated",
                      .kind = kList,
                      .is_path = true};
const Setting kKeepColumns{.name = "keep-columns",
                           .value_name = "TABLE.COLUMN,...",
                           .help = "Columns to store though no view reads them yet; TABLE.* is all",
                           .kind = kList};
const Setting kTimeZone{
    .name = "time-zone", .value_name = "ZONE", .help = "The source database's time zone", .default_value = "UTC"};
const Setting kLocale{
    .name = "locale", .value_name = "LOCALE", .help = "The source database's locale", .default_value = "C.UTF-8"};

const Setting kRetain{
    .name = "retain",
    .value_name = "TABLE=PREDICATE",
    .help = "Keep only the rows for which the SQL predicate holds, and those that refer to them; may be repeated",
    .kind = kPairs};
const Setting kClock{
    .name = "clock", .value_name = "TIME", .help = "Pin now() to this time, as in 2027-01-15T12:00:00Z"};

const Setting kForgetColumns{.name = "forget-columns",
                             .help = "When the schema changes, drop the stored columns and tables that no view reads",
                             .kind = kSwitch};

const Setting kStore{.name = "store", .value_name = "KIND", .help = "rocksdb or sqlite", .default_value = "rocksdb"};
const Setting kData{.name = "data", .value_name = "DIR", .help = "The folder that holds the views", .is_path = true};
const Setting kMemory{.name = "memory",
                      .value_name = "SIZE",
                      .help = "One budget for queues, batches, caches and write buffers",
                      .default_value = "256MiB"};
const Setting kAssumeComplete{.name = "assume-complete",
                              .help = "State that the topics hold every row, though no snapshot shows it",
                              .kind = kSwitch};

const Setting kBrokers{
    .name = "brokers", .value_name = "HOST:PORT,...", .help = "Kafka brokers to connect to first", .kind = kList};
const Setting kTopics{.name = "topics",
                      .value_name = "TOPIC,...",
                      .help = "Debezium's topics; one that starts with ^ is a regular expression",
                      .kind = kList};
const Setting kKafka{.name = "kafka",
                     .value_name = "KEY=VALUE",
                     .help = "A setting for librdkafka, such as for TLS or SASL; may be repeated",
                     .kind = kPairs};

const Setting kListen{.name = "listen",
                      .value_name = "HOST:PORT",
                      .help = "Where to serve HTTP; port 0 picks a free one",
                      .default_value = "127.0.0.1:8080"};

}  // namespace setting

namespace {

constexpr int64_t kClockMax = 2'921'939 * kMicrosPerDay;  // The end of 9999.

}  // namespace

SettingList Join(std::initializer_list<SettingList> lists) {
  SettingList all;
  for (const SettingList& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

SettingList SchemaSettings() {
  return {&setting::kSchema, &setting::kKeepColumns, &setting::kTimeZone, &setting::kLocale, &setting::kRetain};
}

Schema CompileSchema(const Settings& settings) {
  const std::string time_zone = settings.Text(setting::kTimeZone);
  // On its own first, so that an error points at the right setting.
  if (const auto zoned = Conventions::Make(time_zone, std::string(setting::kLocale.default_value)); !zoned.ok()) {
    settings.Refuse(setting::kTimeZone, zoned.error());
  }
  const Result<Conventions> conventions = Conventions::Make(time_zone, settings.Text(setting::kLocale));
  if (!conventions.ok()) settings.Refuse(setting::kLocale, conventions.error());
  SchemaOptions options{.conventions = *conventions, .keep_columns = settings.OptionalList(setting::kKeepColumns)};
  for (const auto& [table, predicate] : settings.Pairs(setting::kRetain))
    options.retain.push_back(fmt::format("{}={}", table, predicate));
  Schema schema = Schema::Compile(ReadSchemaFiles(settings.List(setting::kSchema)).OrThrow(), options).OrThrow();
  if (schema.catalog().tables.empty() && schema.catalog().views.empty()) {
    Throw(MakeError(sqlstate::kUndefinedTable, "the schema files declare no table and no view")
              .WithHint("check that the file is not empty, as a failed pg_dump leaves it"));
  }
  return schema;
}

SettingList EngineSettings() {
  return Join({SchemaSettings(),
               {&setting::kStore, &setting::kData, &setting::kMemory, &setting::kAssumeComplete, &setting::kClock,
                &setting::kForgetColumns},
               FeedSettings()});
}

std::optional<int64_t> PinnedClockOf(const Settings& settings, const Conventions& conventions) {
  if (!settings.IsGiven(setting::kClock)) return std::nullopt;
  const Result<int64_t> time = Catch([&] {
    Arena arena;
    const int64_t timestamp =
        ParseText(Type::Of(TypeId::kTimestampTz), settings.Text(setting::kClock), conventions, arena).as_int();
    if (timestamp < -kMicros1970To2000 || timestamp > kClockMax)
      Throw(kUsageError, "the clock must lie between 1970 and 9999");
    return timestamp + kMicros1970To2000;
  });
  if (!time.ok()) settings.Refuse(setting::kClock, Error(time.error()).WithHint("write it as in 2027-01-15T12:00:00Z"));
  return *time;
}

MemoryBudget BudgetOf(const Settings& settings) {
  const uint64_t bytes = settings.Bytes(setting::kMemory);
  if (bytes < kMemoryBytesMin) {
    settings.Refuse(setting::kMemory, MakeError(kUsageError, "{} bytes of memory are too few", bytes)
                                          .WithHint(fmt::format("give at least {}MiB", kMemoryBytesMin >> 20)));
  }
  return {.total_bytes = bytes};
}

StoreKind StoreKindOf(const Settings& settings) {
  constexpr std::array<std::string_view, 2> kStoreKinds = {"rocksdb", "sqlite"};
  return static_cast<StoreKind>(settings.Choice(setting::kStore, kStoreKinds));
}

void RequireViews(const Schema& schema) {
  if (schema.tables().empty() && schema.catalog().views.empty()) {
    Throw(
        MakeError(sqlstate::kUndefinedTable, "the schema files declare no materialized view, so nothing would be kept")
            .WithHint("add one with CREATE MATERIALIZED VIEW; a plain CREATE VIEW is not stored"));
  }
}

std::unique_ptr<Engine> OpenEngine(const Settings& settings, const Schema& schema, bool will_load,
                                   const std::string& shard_label) {
  RequireViews(schema);
  const StoreKind kind = StoreKindOf(settings);
  const EngineOptions options{.budget = BudgetOf(settings),
                              .assume_complete = settings.Switch(setting::kAssumeComplete),
                              .clock_us = PinnedClockOf(settings, schema.catalog().conventions).value_or(WallClockUs()),
                              .feed = FeedOptionsOf(settings, schema),
                              .forgets_columns = settings.Switch(setting::kForgetColumns),
                              .will_load = will_load};
  const std::string folder = settings.Text(setting::kData);
  std::unique_ptr<Store> store = OpenStore(kind, folder, options.budget).OrThrow();
  Result<std::unique_ptr<Engine>> engine = Catch([&] {
    ClaimStore(*store, shard_label);
    return Engine::Open(schema, std::move(store), options).OrThrow();
  });
  if (!engine.ok()) Throw(Error(engine.error()).At(folder));
  return std::move(*engine);
}

SettingList KafkaSettings() { return {&setting::kBrokers, &setting::kTopics, &setting::kKafka}; }

KafkaOptions KafkaOptionsOf(const Settings& settings) {
  return {.brokers = absl::StrJoin(settings.List(setting::kBrokers), ","),
          .topics = settings.List(setting::kTopics),
          .properties = settings.Pairs(setting::kKafka),
          .budget = BudgetOf(settings)};
}

}  // namespace viewkeeper
