#include <random>

#include "service/cdc/capture.h"
#include "tests/unit/cdc/support.h"
#include "views/value/json.h"

namespace viewkeeper {
namespace {

using namespace std::string_literals;
using Kind = Decoded::Kind;

const std::string kRow = R"({"id":1,"c":"a"})";
const std::string kInsert = Event("c", "null", kRow);
const std::string kTextBlock = Block(R"("type":"string")");

class DecoderTest : public testing::Test, protected Decoding {
 protected:
  DecoderTest() : Decoding({Items(Type::Of(TypeId::kText))}) {}
  using Decoding::Run;
};

TEST_F(DecoderTest, ReadsEachKindOfChange) {
  const std::pair<std::string, std::string> cases[] = {
      {kInsert, "insert 1|a"},
      {Event("r", "null", kRow), "snapshot 1|a"},
      {Event("u", "null", kRow), "update 1|a"},
      {Event("u", R"({"id":1,"c":7})", kRow), "update 1|a"},
      {Event("u", R"({"id":null})", kRow), "update 1|a"},
      {Event("u", R"({"id":2,"c":null})", kRow), "delete* 2, insert* 1|a"},
      {Event("d", R"({"id":3,"c":0})", "null"), "delete 3"},
      {Event("t", "null", "null"), "truncate"},
      {Event("c", "null", R"({"x":[{"id":5}],"c":"é\n","i\u0064":1,"y":-1.5E+3})"), "insert 1|é\n"},
      {Event("c", "null", R"({"id":1})"),
       "insert 1|table public.items, column c: the row's last event did not carry it"},
      {Event("r", "null", R"({"id":1,"c":"__debezium_unavailable_value"})"), "snapshot 1|__debezium_unavailable_value"},
      {Replaced(kInsert, "items", "other"), "insert elsewhere"},
      {Replaced(kInsert, "public", "archive"), "insert elsewhere"},
      {Wrapped(kTextBlock, kInsert), "insert 1|a"},
      {Wrapped("null", kInsert), "insert 1|a"},
      {R"({"payload":)" + kInsert + R"(,"schema":)" + kTextBlock + "}", "insert 1|a"},
      {R"( { "op" : "c" , "ts_ms" : 6 , "source" : { "lsn" : 1 , "txId" : 2 , "table" : "items" , "ts_ms" : 5 ,
          "schema" : "public" , "sequence" : "[null, \"1\"]" , "name" : "" , "connector" : "postgresql" } ,
          "after" : { "c" : null , "id" : 1 } } )",
       "insert 1|NULL"},
  };
  for (const auto& [payload, changes] : cases) {
    EXPECT_EQ(Run(payload), changes) << payload;
    EXPECT_EQ(decoded.kind, changes.ends_with("elsewhere") ? Kind::kOtherTable : Kind::kChange);
  }
}

TEST_F(DecoderTest, ReadsThePositionAndTheOrigin) {
  Run(kInsert);
  const SourcePosition position = header().position;
  EXPECT_EQ(std::tuple(position.time_us, position.transaction, position.commit_order, position.change_order),
            std::tuple(5001, 7, 100, 120));
  EXPECT_EQ(std::tuple(header().offset, header().sent_ns, header().follows_no_commit), std::tuple(9, 6002003, false));
  const Origin& origin = batch.origins()[header().origin];
  EXPECT_EQ(std::tie(origin.topic, origin.partition, origin.connector, origin.run),
            std::tuple("shop.items", 2, "shop", "run"));
  EXPECT_EQ(decoded.source_time_us, 5001);

  Run(Replaced(kInsert, R"(\"100\")", "null"));
  EXPECT_TRUE(header().follows_no_commit);
  EXPECT_EQ(header().position.commit_order, 120);

  Run(Replaced(Replaced(kInsert, R"("ts_us":5001,)", ""), R"(,"ts_us":6002,"ts_ns":6002003)", ""));
  EXPECT_EQ(std::tuple(header().position.time_us, header().sent_ns), std::tuple(5000, 6'000'000));
}

TEST_F(DecoderTest, TellsSnapshotsApart) {
  const std::string row = Event("r", "null", kRow);
  Run(Replaced(row, "false", "last_in_data_collection"));
  EXPECT_FALSE(header().ends_snapshot);
  EXPECT_EQ(Run(Replaced(Replaced(row, "false", "last"), "items", "other")), "snapshot elsewhere");
  EXPECT_TRUE(header().ends_snapshot);
  EXPECT_EQ(Run(Replaced(kInsert, "false", "last")), "insert 1|a");
  EXPECT_FALSE(header().ends_snapshot);

  const std::string incremental = Replaced(row, "false", "incremental");
  EXPECT_EQ(Run(Replaced(incremental, R"("txId":7,"lsn":120)", R"("txId":null,"lsn":null)")), "incremental 1|a");
  EXPECT_EQ(header().position.change_order, 120);
  EXPECT_EQ(decoded.source_time_us, 0);
}

TEST_F(DecoderTest, MarksTheFirstChangeAfterASnapshotThatHidesItsEnd) {
  const std::string change = Replaced(kInsert, R"("false")", "false");
  const std::string row = Replaced(Event("r", "null", kRow), R"("false")", "true");
  std::string marks;
  for (const std::string* payload : {&change, &change, &row, &row, &change, &change}) {
    Run(*payload);
    marks += header().ends_snapshot ? 'E' : header().hides_snapshot_end ? 'h' : '-';
  }
  EXPECT_EQ(marks, "E-hhE-");
}

TEST_F(DecoderTest, MarksWhatMayBeAKeyChange) {
  record.AddHeader("__debezium.oldkey", "{}");
  EXPECT_EQ(Run(kInsert), "insert* 1|a");
  record = {};
  EXPECT_EQ(Run(Event("d", kRow, "null")), "delete* 1");
  EXPECT_EQ(Run(Event("u", kRow, kRow)), "update 1|a");
}

TEST_F(DecoderTest, OnlyCountsTombstonesAndControlRecords) {
  const std::pair<std::string, Kind> cases[] = {
      {"null", Kind::kTombstone},
      {Wrapped("null", "null"), Kind::kTombstone},
      {R"({"ts_ms":1})", Kind::kControl},
      {Wrapped(R"({"type":"struct"})", R"({"ts_ms":1})"), Kind::kControl},
      {R"({"status":"END","id":"7:130","event_count":1,"data_collections":[{}],"ts_ms":1})", Kind::kControl},
      {R"({"id":"x","type":"STARTED","aggregate_type":"Initial Snapshot","additional_data":{}})", Kind::kControl},
      {R"({"type":"execute-snapshot","data":{}})", Kind::kControl},
      {Event("m", "null", "null"), Kind::kControl},
      {R"({"source":{"connector":"mysql","table":null},"databaseName":"","ddl":"DROP TABLE items"})", Kind::kControl},
  };
  for (const auto& [payload, kind] : cases) {
    EXPECT_EQ(Run(payload), "") << payload;
    EXPECT_EQ(std::tuple(decoded.kind, decoded.source_time_us), std::tuple(kind, 0)) << payload;
  }
  EXPECT_EQ(decoder.Decode(Record{}, batch)->kind, Kind::kTombstone);
}

TEST_F(DecoderTest, RefusesWithThePlaceAndTheCause) {
  const auto with_unread = [](const std::string& value) { return Event("c", "null", R"({"id":1,"x":)" + value + "}"); };
  std::string many_values = "[0";
  for (size_t i = 0; i < kRecordValuesMax; ++i) many_values += ",0";
  const std::pair<std::string, std::string> cases[] = {
      {"", "expected a JSON object"},
      {"12", "expected a JSON object"},
      {"\0\0\0\0\x02"s, "looks like Avro"},
      {R"({"id":1,"type":"a","aggregate_type":"b","status":"END","ts_ms":1})", "looks like a flattened row"},
      {R"({"specversion":"1.0","source":"/debezium"})", "looks like a CloudEvent"},
      {Replaced(kInsert, "postgresql", "oracle"), R"(from the connector "oracle")"},
      {Replaced(AsMysql(kInsert), ".000002", ""), "not a name that ends in a number"},
      {Replaced(AsMysql(kInsert), R"("pos":4)", R"("pos":null)"), "the event has no source.pos"},
      {Replaced(kInsert, "source", "origin"), "the event has no source"},
      {Replaced(kInsert, R"("lsn":120)", R"("lsn":null)"), "the event has no source.lsn"},
      {Replaced(kInsert, R"("txId":7)", R"("txId":-7)"), "source.txId is -7"},
      {Replaced(kInsert, "100", "1x0"), "not a list of two positions"},
      {Event("x", "null", kRow), R"(op is "x")"},
      {Event("c", "null", "null"), R"(table public.items: the event has no "after" row)"},
      {Event("c", "null", "[]"), "after is not an object"},
      {Event("d", "null", "null"), R"(no "before" row)"},
      {Event("d", "{}", "null"), "table public.items, column id: the event lacks this key column"},
      {Event("c", "null", R"({"id":null})"), "lacks this key column"},
      {Event("u", R"({"id":"2"})", kRow), R"(column id: "2" does not fit)"},
      {Wrapped("{}", kInsert), "does not describe"},
      {kInsert + "{}", "text follows its end"},
      {kInsert + "x", "malformed"},
      {kInsert.substr(0, kInsert.size() - 1), "malformed"},
      {with_unread("nul"), "malformed"},
      {with_unread("01"), "malformed"},
      {with_unread("[1,]"), "malformed"},
      {with_unread(R"("a":1})"), "malformed"},
      {with_unread(R"("\q")"), "bad escape"},
      {with_unread(R"("\udc00")"), "bad escape"},
      {with_unread("\"\xff\""), "not UTF-8"},
      {with_unread(std::string(5000, '[') + std::string(5000, ']')), "limit of 32 levels"},
      {with_unread(many_values + "]"), "limit of 1048576 values"},
      {std::string(kRecordBytesMax + 1, ' '), "limit of 32 MiB"},
  };
  for (const auto& [payload, cause] : cases) {
    const std::string error = Run(payload);
    EXPECT_TRUE(Holds(error, cause)) << payload.substr(0, 200);
    EXPECT_TRUE(error.starts_with("topic shop.items partition 2 offset 9: ") && Holds(error, "\nhint: ")) << error;
    EXPECT_EQ(Run(kInsert), "insert 1|a");
  }
}

// CheckJson() shares no code with the decoder.
TEST_F(DecoderTest, NoticesEveryDamageThatLeavesNoJson) {
  const std::string whole = Wrapped(kTextBlock, Event("c", R"({"x":[1.5e3,{},[],true,"\n"]})", kRow));
  ASSERT_EQ(Run(whole), "insert 1|a");
  constexpr std::string_view kCharacters = "{}[]\":,\\ \t0-.ent";
  std::mt19937 random(1);
  for (int i = 0; i < 30'000; ++i) {
    std::string damaged = whole;
    for (size_t edits = 1 + random() % 2; edits > 0; --edits) {
      damaged.replace(random() % damaged.size(), random() % 3, random() % 2,
                      kCharacters[random() % kCharacters.size()]);
    }
    const std::string outcome = Run(damaged);
    const bool refused = Holds(outcome, "malformed") || Holds(outcome, "expected a JSON object");
    ASSERT_EQ(refused, !Catch([&] { CheckJson(damaged); }).ok()) << damaged << "\n" << outcome;
  }
}

TEST_F(DecoderTest, NamesTheTableOfARefusedRecord) {
  const std::string bad = Event("c", "null", R"({"id":"x"})");
  for (const std::string& payload : {bad, AsMysql(bad), "{"s}) {
    Run(payload);
    EXPECT_EQ(decoder.table_of_failure(), payload.size() > 1 ? "public.items" : "");
  }
}

TEST(Partitions, FeedTheirParentAndThemselves) {
  std::vector<TableLayout> tables(2, Items(Type::Of(TypeId::kText)));
  tables[0].partitions = {"public.items_1", "old.items_2"};
  tables[1].name = "items_1";
  Decoding decoding(tables);
  EXPECT_EQ(decoding.Run(Replaced(Replaced(kInsert, "items", "items_2"), "public", "old")), "insert 1|a");
  EXPECT_EQ(decoding.Run(Replaced(kInsert, "items", "items_1")), "insert 1|a, insert 1|a");
  EXPECT_EQ(decoding.batch.changes()[1].table, 1);
  const uint32_t part = decoding.header().table_part;
  EXPECT_NE(part, 0);
  EXPECT_EQ(decoding.Run(Replaced(Event("t", "null", "null"), "items", "items_1")), "truncate, truncate");
  EXPECT_EQ(decoding.header().table_part, part);
  EXPECT_EQ(decoding.batch.changes()[1].header.table_part, 0);
}

TEST(Capture, ReadsRecords) {
  const std::string start = R"({"topic":"t","partition":1,"offset":2,"key":null,)";
  const std::pair<std::string, std::string> cases[] = {
      {start + R"("payload":"{\"a\":1}"})", R"(t 1 2 {"a":1})"},
      {"\xef\xbb\xbf" + start + "\"payload\":null}\r\n", "t 1 2 tombstone"},
      {start + R"("payload_base64":"aGk="})", "t 1 2 hi"},
      {start + R"("payload_base64":null,"headers":[]})", "t 1 2 tombstone"},
      {start + R"("payload":"","headers":["a",null,"__debezium.context.runId","r"]})", "t 1 2  run=r"},
      {start + R"("payload":"","headers":{"__debezium.newkey":"{}"}})", "t 1 2  run= key"},
      {"\xef\xbb\xbf" + kInsert, " 0 -1 " + kInsert},
  };
  CaptureParser parser;
  for (const auto& [line, expected] : cases) {
    const Record record = parser.Parse(line).OrThrow();
    std::string text =
        fmt::format("{} {} {} {}", record.topic, record.partition, record.offset, record.payload.value_or("tombstone"));
    if (record.has_headers) text += fmt::format(" run={}{}", record.run_id, record.has_key_change_header ? " key" : "");
    EXPECT_EQ(text, expected);
  }
}

TEST(Capture, RefusesOtherLines) {
  const std::string line = R"({"topic":"t","partition":1,"offset":2,"headers":[],"payload":null})";
  const std::pair<std::string, std::string> cases[] = {
      {"% Reached end of topic", "expected a JSON object"},
      {line.substr(0, 30), "malformed"},
      {Replaced(line, R"("t")", "5"), R"("topic")"},
      {Replaced(line, "1", "2147483648"), R"("partition")"},
      {Replaced(line, "2", "-1"), R"("offset")"},
      {Replaced(line, "[]", R"(["a"])"), R"("headers")"},
      {Replaced(line, "null", "{}"), R"("payload")"},
      {Replaced(line, R"(,"payload":null)", ""), R"("payload")"},
      {Replaced(line, R"(":null)", R"(_base64":"a")"), "base64"},
      {std::string(kCaptureLineBytesMax + 1, ' '), "limit of 96 MiB"},
  };
  CaptureParser parser;
  for (const auto& [bad, cause] : cases) {
    const Result<Record> record = parser.Parse(bad);
    ASSERT_FALSE(record.ok()) << cause;
    EXPECT_TRUE(Holds(record.error().message, cause));
  }
}

}  // namespace
}  // namespace viewkeeper
