#include "service/cdc/envelope.h"

#include <algorithm>
#include <initializer_list>

#include "service/cdc/digits.h"

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;

// In these, a member that is absent and one that is null are alike.
struct Times {
  const JsonNode* ms = nullptr;
  const JsonNode* us = nullptr;
  const JsonNode* ns = nullptr;

  void Note(const JsonNode& member) {
    if (member.name() == "ts_ms") ms = &member;
    if (member.name() == "ts_us") us = &member;
    if (member.name() == "ts_ns") ns = &member;
  }
};

struct EnvelopeMembers {
  const JsonNode* before = nullptr;
  const JsonNode* after = nullptr;
  const JsonNode* source = nullptr;
  const JsonNode* op = nullptr;
  const JsonNode* transaction = nullptr;
  Times times;

  explicit EnvelopeMembers(const JsonNode& payload) {
    for (const JsonNode& member : payload) {
      if (member.is_null()) continue;
      const std::string_view name = member.name();
      if (name == "before") before = &member;
      if (name == "after") after = &member;
      if (name == "source") source = &member;
      if (name == "op") op = &member;
      if (name == "transaction") transaction = &member;
      times.Note(member);
    }
  }
};

struct SourceMembers {
  const JsonNode* connector = nullptr;
  const JsonNode* name = nullptr;
  const JsonNode* schema = nullptr;
  const JsonNode* table = nullptr;
  const JsonNode* snapshot = nullptr;
  const JsonNode* sequence = nullptr;
  const JsonNode* transaction = nullptr;
  const JsonNode* lsn = nullptr;
  Times times;

  explicit SourceMembers(const JsonNode& source) {
    for (const JsonNode& member : source) {
      if (member.is_null()) continue;
      const std::string_view key = member.name();
      if (key == "connector") connector = &member;
      if (key == "name") name = &member;
      if (key == "schema") schema = &member;
      if (key == "table") table = &member;
      if (key == "snapshot") snapshot = &member;
      if (key == "sequence") sequence = &member;
      if (key == "txId") transaction = &member;
      if (key == "lsn") lsn = &member;
      times.Note(member);
    }
  }
};

[[noreturn]] void ThrowBadMember(std::string_view name, const JsonNode* member, std::string_view expected) {
  Error error = member == nullptr
                    ? MakeError(sqlstate::kBadData, "the event has no {}", name)
                    : MakeError(sqlstate::kBadData, "the event's {} is {}, not {}", name, member->Excerpt(), expected);
  Throw(std::move(error).WithHint("the topic must hold Debezium's events as its PostgreSQL connector writes them"));
}

std::string_view ReadString(std::string_view name, const JsonNode* member) {
  if (member == nullptr || !member->is_string()) ThrowBadMember(name, member, "a string");
  return member->text();
}

int64_t ReadNumber(std::string_view name, const JsonNode* member, int64_t factor = 1) {
  const int64_t number = member != nullptr ? member->integer().value_or(-1) : -1;
  int64_t product = 0;
  if (number < 0 || __builtin_mul_overflow(number, factor, &product)) {
    ThrowBadMember(name, member, "a whole number in range");
  }
  return product;
}

const JsonNode* ReadImage(std::string_view name, const JsonNode* member) {
  // No excerpt: a row that was written as a string would show.
  if (member != nullptr && !member->is_object()) Throw(sqlstate::kBadData, "the event's {} is not an object", name);
  return member;
}

// Reads `null` or a quoted number.
bool ReadSequencePart(std::string_view text, std::optional<uint64_t>& number) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return text == "null";
  number = ParseDigits(text.substr(1, text.size() - 2));
  return number.has_value();
}

struct Sequence {
  std::optional<uint64_t> previous_commit;
  std::optional<uint64_t> lsn;
};

Sequence ReadSequence(const JsonNode* member) {
  const std::string_view text = ReadString("source.sequence", member);
  const size_t comma = text.find(',');
  Sequence sequence;
  if (comma == std::string_view::npos || text.front() != '[' || text.back() != ']' ||
      !ReadSequencePart(text.substr(1, comma - 1), sequence.previous_commit) ||
      !ReadSequencePart(text.substr(comma + 1, text.size() - comma - 2), sequence.lsn)) {
    ThrowBadMember("source.sequence", member, "a list of two positions");
  }
  return sequence;
}

void ReadPosition(const SourceMembers& source, ChangeHeader& header) {
  SourcePosition& position = header.position;
  position.time_us = source.times.us != nullptr ? ReadNumber("source.ts_us", source.times.us)
                                                : ReadNumber("source.ts_ms", source.times.ms, 1000);
  const Sequence sequence = ReadSequence(source.sequence);
  const bool is_incremental = header.op == Op::kIncrementalSnapshot;
  // An incremental snapshot has no position of its own, and a snapshot of a standby has no transaction.
  position.change_order =
      is_incremental && source.lsn == nullptr ? sequence.lsn.value_or(0) : ReadNumber("source.lsn", source.lsn);
  if (source.transaction != nullptr || !(is_incremental || header.op == Op::kSnapshot)) {
    position.transaction = ReadNumber("source.txId", source.transaction);
  }
  position.commit_order = sequence.previous_commit.value_or(position.change_order);
  header.follows_no_commit = !sequence.previous_commit;
}

Op ReadOp(const JsonNode* member, std::string_view snapshot) {
  const std::string_view op = ReadString("op", member);
  if (op == "c") return Op::kInsert;
  if (op == "u") return Op::kUpdate;
  if (op == "d") return Op::kDelete;
  if (op == "t") return Op::kTruncate;
  if (op != "r") ThrowBadMember("op", member, "one of c, u, d, r, t and m");
  return snapshot == "incremental" ? Op::kIncrementalSnapshot : Op::kSnapshot;
}

int64_t ReadSentTime(const Times& times) {
  if (times.ns != nullptr) return ReadNumber("ts_ns", times.ns);
  return times.us != nullptr ? ReadNumber("ts_us", times.us, 1000) : ReadNumber("ts_ms", times.ms, 1'000'000);
}

bool HasAll(const JsonNode& payload, std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(names, [&](std::string_view name) { return payload.Find(name) != nullptr; });
}

// False unless it is a transaction's BEGIN or END.
bool ReadBoundary(const JsonNode& payload, const Times& times, Envelope& envelope) {
  const std::string_view status = payload.TextOf("status");
  if ((status != "BEGIN" && status != "END") || !HasAll(payload, {"id", "event_count", "data_collections"}))
    return false;
  envelope.transaction =
      ReadTransactionId(status == "END" ? TransactionNote::Kind::kEnd : TransactionNote::Kind::kBegin,
                        ReadString("id", payload.Find("id")));
  if (times.ms != nullptr) envelope.transaction.time_us = ReadNumber("ts_ms", times.ms, 1000);
  envelope.data_collections = payload.Find("data_collections");
  return true;
}

TransactionNote ReadTransactionBlock(const JsonNode& block) {
  TransactionNote note =
      ReadTransactionId(TransactionNote::Kind::kEvent, ReadString("transaction.id", block.Find("id")));
  note.order = ReadNumber("transaction.total_order", block.Find("total_order"));
  return note;
}

// Strict, since a flattened row that passed for one would be lost unnoticed.
bool IsControlRecord(const JsonNode& payload) {
  const bool is_heartbeat = payload.size() == 1 && HasAll(payload, {"ts_ms"});
  const bool is_notification = HasAll(payload, {"id", "type", "aggregate_type", "additional_data"});
  const bool is_signal = payload.TextOf("type").ends_with("-snapshot") &&
                         payload.size() == size_t{1} + HasAll(payload, {"id"}) + HasAll(payload, {"data"});
  return is_heartbeat || is_notification || is_signal;
}

[[noreturn]] void ThrowNoEvent(const JsonNode& payload) {
  const auto refuse = [](std::string_view likeness, std::string hint) {
    return MakeError(sqlstate::kNotSupported, "the record is no Debezium change event: it looks like {}", likeness)
        .WithHint(std::move(hint));
  };
  if (HasAll(payload, {"specversion"})) {
    Throw(refuse("a CloudEvent", "use org.apache.kafka.connect.json.JsonConverter as the value.converter"));
  }
  if (!payload.is_object()) Throw(refuse("a single value", "check that --topics names only Debezium's topics"));
  Throw(refuse("a flattened row, or another producer's message",
               "read a topic that is written without the ExtractNewRecordState and EventRouter transforms"));
}

void CheckConnector(const JsonNode* member) {
  const std::string_view connector = ReadString("source.connector", member);
  if (connector == "postgresql") return;
  const bool is_mysql = connector == "mysql" || connector == "mariadb";
  Throw(MakeError(sqlstate::kNotSupported, "the event is from the connector {}{}", member->Excerpt(),
                  is_mysql ? ", and has a MySQL binlog position" : "")
            .WithHint("only events from Debezium's PostgreSQL connector can be applied"));
}

}  // namespace

bool ReadEnvelope(const JsonNode& payload, Envelope& envelope) {
  const EnvelopeMembers members(payload);
  if (members.source == nullptr || !members.source->is_object()) {
    if (ReadBoundary(payload, members.times, envelope) || IsControlRecord(payload)) return false;
    if (members.op != nullptr && (members.after != nullptr || members.before != nullptr)) {
      ThrowBadMember("source", members.source, "an object");
    }
    ThrowNoEvent(payload);
  }
  const SourceMembers source(*members.source);
  CheckConnector(source.connector);
  if (members.op != nullptr && members.op->text() == "m") return false;

  // After an interrupted snapshot, streamed changes still say "snapshot": only `op` tells.
  const std::string_view snapshot = source.snapshot != nullptr ? source.snapshot->text() : "";
  ChangeHeader& header = envelope.header;
  // In a streamed change it is NULL, and "false" is only its default.
  envelope.null_as_default = snapshot == "false";
  header.op = ReadOp(members.op, snapshot);
  header.ends_snapshot = header.op == Op::kSnapshot && snapshot == "last";
  header.sent_ns = ReadSentTime(members.times);
  ReadPosition(source, header);
  envelope.connector = ReadString("source.name", source.name);
  envelope.schema = ReadString("source.schema", source.schema);
  envelope.table = ReadString("source.table", source.table);
  envelope.before = ReadImage("before", members.before);
  envelope.after = ReadImage("after", members.after);
  if (members.transaction != nullptr) envelope.transaction = ReadTransactionBlock(*members.transaction);
  return true;
}

}  // namespace viewkeeper
