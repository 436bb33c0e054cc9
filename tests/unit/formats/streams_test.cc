// Streams of each form, with their repeats, from the records to a view.

#include <gtest/gtest.h>

#include "tests/harness/replica.h"

namespace viewkeeper {
namespace {

constexpr char kSchema[] = R"(
  CREATE TABLE items (id integer PRIMARY KEY, name text);
  CREATE MATERIALIZED VIEW shown AS SELECT id, name FROM items;)";

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Message {
  std::optional<std::string> value;
  Headers headers;
  std::optional<std::string> key;
  std::string topic = "shop.public.items";
  int32_t partition = 0;
};

class StreamTest : public testing::Test {
 protected:
  void Start(const std::string& schema = kSchema, const std::vector<std::string>& connectors = {}) {
    replica_.emplace(std::nullopt);
    replica_->Start(Schema::Compile({{"schema.sql", schema}}, {}).OrThrow(), {});
    options_ = {};
    for (const std::string& settings : connectors) {
      options_.connectors.push_back(ConnectorProfile::Of(ConnectorSettings::Parse(settings)));
    }
    Restart();
  }

  void Restart() {
    replica_->Restart();
    decoder_.emplace(replica_->engine().schema().tables(), options_);
    decoder_->Resume(replica_->engine().status()->partitions);
  }

  // Each is sent later than the one before. Returns the view, or the error.
  std::string Send(const Message& message) {
    Record record{.topic = message.topic,
                  .partition = message.partition,
                  .offset = ++sent_,
                  .payload = message.value,
                  .key = message.key,
                  .timestamp_ms = 1'000'000 + sent_};
    if (!run.empty()) record.AddHeader("__debezium.context.runId", run);
    for (const auto& [name, value] : message.headers) record.AddHeader(name, value);
    ChangeBatch batch(replica_->engine().schema().tables());
    const Result<Decoded> result = decoder_->Decode(record, batch);
    if (!result.ok()) return result.error().ToString();
    decoded = *result;
    batch.SetProgress({.topic = message.topic, .deletes_by_tombstone = decoded.deletes_by_tombstone});
    repeats += replica_->engine().Apply(batch).OrThrow().repeats;
    return View();
  }
  std::string Send(const std::string& value) { return Send(Message{value}); }

  std::string View() {
    replica_->engine().Settle().OrThrow();
    replica_->engine().Commit().OrThrow();
    std::string text;
    for (const std::string& line : replica_->Dump("shown")) text += (text.empty() ? "" : " ") + line;
    return text;
  }

  bool IsComplete() { return !replica_->engine().status()->incomplete; }

  std::string run = "first";
  uint64_t repeats = 0;
  Decoded decoded;

 private:
  std::optional<Replica> replica_;
  DecodeOptions options_;
  std::optional<Decoder> decoder_;
  int64_t sent_ = 0;
};

#define EXPECT_HOLDS(text, part) \
  EXPECT_PRED2([](const std::string& whole, const char* it) { return whole.find(it) != std::string::npos; }, text, part)

std::string Change(char op, int id, const std::string& name, const std::string& source) {
  return fmt::format(R"({{"{}":{{"id":{},"name":"{}"}},"source":{{"table":"items",{}}},"op":"{}"}})",
                     op == 'd' ? "before" : "after", id, name, source, op);
}

struct Binlog {
  int seconds = 100;
  int file = 1;
  int pos = 100;
  int row = 0;
  int server = 1;
  std::string gtid;
  std::string snapshot = "false";
  std::string db = "stock";
  std::string connector = "shop";

  std::string operator()(char op, int id, const std::string& name) const {
    return Change(op, id, name,
                  fmt::format(R"("connector":"mysql","name":"{}","db":"{}","ts_ms":{}000,"snapshot":"{}",)"
                              R"("server_id":{},"gtid":{},"file":"binlog.{:06}","pos":{},"row":{})",
                              connector, db, seconds, snapshot, server, gtid.empty() ? "null" : '"' + gtid + '"', file,
                              pos, row));
  }
};

using Mysql = StreamTest;

TEST_F(Mysql, DropsRepeatsAcrossARotation) {
  for (const std::string server : {"", "uuid:", "0-1-"}) {
    const auto gtid = [&](int number) { return server.empty() ? "" : server + std::to_string(number); };
    Start();
    const std::vector<std::string> events = {Binlog{.pos = 800, .gtid = gtid(9)}('c', 1, "a"),
                                             Binlog{.pos = 900, .gtid = gtid(9)}('u', 1, "b"),
                                             Binlog{.file = 2, .pos = 4, .gtid = gtid(10)}('u', 1, "c"),
                                             Binlog{.file = 2, .pos = 50, .gtid = gtid(11)}('c', 2, "x"),
                                             Binlog{.file = 2, .pos = 90, .gtid = gtid(12)}('d', 2, "x")};
    for (const std::string& event : events) Send(event);
    for (const std::string& event : events) EXPECT_EQ(Send(event), "1|c") << event;
  }
}

TEST_F(Mysql, TakesACompressedTransactionInTheOrderSent) {
  Start();
  for (int round = 0; round < 2; ++round) {
    Send(Binlog{.row = 3}('c', 1, "a"));
    EXPECT_EQ(Send(Binlog{.row = 0}('u', 1, "b")), "1|b");
    EXPECT_EQ(Send(Binlog{.row = 0}('d', 1, "b")), "");
    EXPECT_EQ(Send(Binlog{.row = 0}('c', 1, "c")), "1|c");
  }
  Send(Binlog{.pos = 200}('u', 1, "d"));
  EXPECT_EQ(Send(Binlog{.row = 3}('c', 1, "a")), "1|d");
}

TEST_F(Mysql, DropsNothingAfterAFailover) {
  const std::pair<Binlog, Binlog> failovers[] = {
      {{.file = 7}, {.seconds = 90, .server = 2}},  // The new server's clock is behind, too.
      {{.file = 7}, {.server = 2}},
      {{.gtid = "old:50"}, {.seconds = 90, .gtid = "new:1"}},
      {{.gtid = "0-1-50"}, {.seconds = 90, .server = 2, .gtid = "0-2-49"}},
      {{.file = 7}, {.seconds = 101}},                          // The binlog was reset.
      {{.file = 7, .gtid = "a:5"}, {.gtid = "a:6"}},            // The connector moved to a replica,
      {{.file = 7, .gtid = "a:5"}, {.pos = 4, .gtid = "a:5"}},  // and within a transaction.
      {{.file = 7}, {.seconds = 90, .connector = "another"}},
  };
  for (const auto& [before, after] : failovers) {
    Start();
    Send(before('c', 1, "old"));
    EXPECT_EQ(Send(after('u', 1, "new")), "1|new") << after('u', 1, "");
  }
}

TEST_F(Mysql, DropsRepeatsFromBeforeAFailoverAndFollowsAFailback) {
  Start();
  const std::string old = Binlog{.gtid = "old:50"}('c', 1, "old");
  Send(old);
  Send(Binlog{.seconds = 110, .gtid = "new:1"}('u', 1, "new"));
  Restart();
  EXPECT_EQ(Send(old), "1|new");
  EXPECT_EQ(Send(Binlog{.seconds = 120, .gtid = "old:51"}('u', 1, "back")), "1|back");
}

TEST_F(Mysql, LetsOnlyAStartUpSnapshotRemoveRows) {
  Start();
  Send(Binlog{.server = 0, .snapshot = "first"}('r', 1, "a"));
  EXPECT_FALSE(IsComplete());
  Send(Binlog{.server = 0, .snapshot = "last"}('r', 2, "b"));
  EXPECT_TRUE(IsComplete());
  run = "second";
  Send(Binlog{.pos = 200}('c', 3, "c"));
  EXPECT_EQ(Send(Binlog{.pos = 300, .server = 0, .snapshot = "last"}('r', 2, "B")), "1|a 2|B 3|c");
  run = "";
  EXPECT_EQ(Send(Binlog{.pos = 350, .snapshot = "last"}('r', 1, "A")), "1|A 2|B 3|c");
  run = "third";
  EXPECT_EQ(Send(Binlog{.pos = 400, .server = 0, .snapshot = "last"}('r', 3, "C")), "3|C");
}

TEST_F(Mysql, TakesADatabaseForASchema) {
  Start();
  Send(Binlog{}('c', 1, "a"));
  EXPECT_HOLDS(Send(Binlog{.db = "other"}('c', 1, "b")), "the databases stock and other both have a table items");
  Start(R"(CREATE SCHEMA stock; CREATE TABLE stock.items (id integer PRIMARY KEY, name text);
           CREATE TABLE items (id integer PRIMARY KEY, name text);
           CREATE MATERIALIZED VIEW shown AS
           SELECT id, s.name AS stocked, p.name FROM stock.items s JOIN items p USING (id);)");
  Send(Binlog{.db = "Stock"}('c', 1, "a"));
  EXPECT_EQ(Send(Binlog{.db = "other"}('c', 1, "b")), "1|a|b");
}

// With no sequence, no ts_us, and `snapshot` as a boolean.
std::string Early(char op, int id, const std::string& name, int ms, int transaction, int lsn) {
  return Change(op, id, name,
                fmt::format(R"("connector":"postgresql","name":"shop","schema":"public","ts_ms":{},"snapshot":{},)"
                            R"("txId":{},"lsn":{})",
                            ms, op == 'r', transaction, lsn));
}

using EarlyVersions = StreamTest;

TEST_F(EarlyVersions, EndASnapshotByStreamingAndDropRepeats) {
  Start();
  run = "";
  Send(Early('r', 1, "a", 10, 5, 100));
  EXPECT_FALSE(IsComplete());
  const std::vector<std::string> events = {Early('u', 1, "b", 11, 4, 90), Early('u', 1, "c", 11, 6, 120),
                                           Early('u', 1, "d", 12, 7, 130)};
  for (const std::string& event : events) Send(event);
  EXPECT_TRUE(IsComplete());
  for (const std::string& event : events) EXPECT_EQ(Send(event), "1|d");
  EXPECT_EQ(repeats, 3);
}

TEST_F(EarlyVersions, KeepAnInsertThatWaitedForItsKey) {
  Start();
  run = "";
  for (int round = 0; round < 2; ++round) {
    Send(Early('c', 1, "a", 10, 5, 176));
    Send(Early('d', 1, "a", 10, 5, 384));
    EXPECT_EQ(Send(Early('c', 1, "b", 10, 6, 312)), "1|b");
  }
}

std::string Flat(int id, const std::string& name, const std::string& more = "") {
  return fmt::format(R"({{"id":{},"name":"{}"{}}})", id, name, more);
}

const std::string kUnwrap =
    "topic.prefix=shop\ntransforms=u\ntransforms.u.type=io.debezium.transforms.ExtractNewRecordState\n";

using Flattened = StreamTest;

TEST_F(Flattened, DropsRepeatsByAnyPosition) {
  const std::function<Message(char op, int id, std::string name, int n)> forms[] = {
      [](char op, int id, const std::string& name, int n) {
        return Message{Flat(id, name, fmt::format(R"(,"__deleted":"{}","__lsn":{})", op == 'd', n))};
      },
      [](char op, int id, const std::string& name, int n) {
        return Message{.value = Flat(id, name,
                                     fmt::format(R"(,"__deleted":"{0}","__op":"{1}","__table":"items","__txId":{2},)"
                                                 R"("__source_ts_us":{2},"__source_sequence":"[\"{2}\",\"{2}\"]")",
                                                 op == 'd', op, n)),
                       .topic = "everything"};
      },
      [](char op, int id, const std::string& name, int n) {
        return Message{
            .value = Flat(id, name, fmt::format(R"(,"__deleted":"{}","__file":"b.1","__pos":{})", op == 'd', n)),
            .topic = "shop.stock.items"};
      },
      [](char op, int id, const std::string& name, int n) {
        return Message{op == 'd' ? std::nullopt : std::optional(Flat(id, name)),
                       {{"__op", fmt::format(R"("{}")", op)}, {"__source_lsn", std::to_string(n)}},
                       fmt::format(R"({{"id":{}}})", id)};
      },
  };
  for (const auto& form : forms) {
    Start();
    const Message messages[] = {form('c', 1, "a", 8), form('u', 1, "b", 9), form('c', 2, "x", 10),
                                form('d', 2, "", 11)};
    run = "first";
    for (const Message& message : messages) Send(message);
    run = "second";
    Restart();
    for (const Message& message : messages) EXPECT_EQ(Send(message), "1|b") << messages[0].value.value_or("");
  }
}

TEST_F(Flattened, FindsRenamedFieldsThroughTheConnector) {
  Start(kSchema, {kUnwrap + "transforms.u.add.fields=op:kind, source.lsn\ntransforms.u.add.fields.prefix=x_\n"
                            "transforms.u.delete.handling.mode=rewrite"});
  const std::string first = Flat(1, "a", R"(,"__deleted":"false","x_kind":"c","x_source_lsn":1)");
  Send(first);
  Send(Flat(1, "b", R"(,"__deleted":"false","x_kind":"u","x_source_lsn":2)"));
  EXPECT_EQ(Send(first), "1|b");
  EXPECT_EQ(Send(Message{.key = R"({"id":1})"}), "1|b");
}

TEST_F(Flattened, WithoutAPositionFollowsTheOrderSent) {
  Start();
  for (int round = 0; round < 2; ++round) {
    Send(Flat(1, "a"));
    Send(Flat(1, "b"));
    EXPECT_EQ(Send(Flat(2, "x")), "1|b 2|x");
    EXPECT_EQ(decoded.source_time_us, 0);
    Restart();
    EXPECT_EQ(Send(Message{.key = R"({"schema":{"fields":[{"field":"id","type":"int32"}]},"payload":{"id":2}})"}),
              "1|b");
  }
  EXPECT_HOLDS(Send(Message{.key = "1"}), "its key names no columns");
  EXPECT_HOLDS(Send(R"({"id":1,"other":2})"), "looks like a flattened row that does not fit");
  EXPECT_EQ(Send(Message{.value = R"({"id":1})", .topic = "shop.public.unread"}), "1|b");
  EXPECT_EQ(Send(Message{.value = Flat(1, "z"),
                         .headers = {{"__debezium.context.connectorName", "postgresql"}},
                         .topic = "shop.archive.items"}),
            "1|b");
  EXPECT_HOLDS(Send(Message{.value = Flat(1, "c", R"(,"__table":"items")"), .topic = "all"}), "would not name it");
}

TEST_F(Flattened, IsCompleteOnlyAfterASnapshotThatShowsItsKind) {
  for (const bool has_sequence : {false, true}) {
    Start();
    const std::string sequence = has_sequence ? R"(,"__sequence":"[null,\"5\"]")" : "";
    Send(Flat(1, "a", R"(,"__deleted":"false","__op":"r","__lsn":5)" + sequence));
    Send(Flat(2, "b", R"(,"__deleted":"false","__op":"c","__lsn":6)"));
    EXPECT_EQ(IsComplete(), has_sequence);
  }
}

constexpr char kOutboxSchema[] = R"(
  CREATE TABLE outbox (id bigint PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload jsonb);
  CREATE MATERIALIZED VIEW shown AS SELECT id, aggregatetype, aggregateid, type, payload ->> 'n' AS n FROM outbox;)";

using Outbox = StreamTest;

TEST_F(Outbox, KeepsEachEventOnceWhateverTheConverter) {
  const std::pair<std::string, std::string> keys_and_values[] = {
      {"7", R"({"n": 1.50})"},
      {R"("7")", R"("{\"n\": 1.50}")"},
      {R"({"schema":{"type":"string"},"payload":"7"})", R"({"schema":{"type":"string"},"payload":"{\"n\": 1.50}"})"},
      {R"("7")", R"({"schema":{"type":"struct"},"payload":{"n":1.50,"source":{}}})"},
  };
  for (const auto& [key, value] : keys_and_values) {
    Start(kOutboxSchema);
    Message message{value, {{"id", "1"}, {"type", "Placed"}}, key, "outbox.event.Order"};
    EXPECT_EQ(Send(message), "1|Order|7|Placed|1.50") << value;
    EXPECT_TRUE(IsComplete());
    message.value = R"({"n":2})";
    message.partition = 1;
    run += "again";
    Restart();
    EXPECT_EQ(Send(message), "1|Order|7|Placed|1.50");
  }
  EXPECT_EQ(repeats, std::size(keys_and_values));
}

TEST_F(Outbox, FollowsTheRoutersSettings) {
  Message message{R"({"payload":"{\"n\":1}","eventType":"Placed"})", {{"id", "1"}}, "7", "outbox.event.Order"};
  Start(kOutboxSchema);
  EXPECT_HOLDS(Send(message), "pass --connector");
  message.topic = "Order.events";
  EXPECT_HOLDS(Send(message), "looks like an outbox message");
  Start(kOutboxSchema, {"topic.prefix=shop\ntransforms=o\ntransforms.o.type=io.debezium.transforms.outbox.EventRouter\n"
                        "transforms.o.route.topic.replacement=${routedByValue}.events\n"
                        "transforms.o.table.fields.additional.placement=type:envelope:eventType"});
  EXPECT_EQ(Send(message), "1|Order|7|Placed|1");
}

}  // namespace
}  // namespace viewkeeper
