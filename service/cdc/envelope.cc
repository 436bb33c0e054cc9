#include "service/cdc/envelope.h"

#include <algorithm>
#include <initializer_list>

#include "service/cdc/facts.h"
#include "service/cdc/position.h"

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;
using enum Facts::Name;

// The envelope's members that follow its facts in the index.
enum Member : uint8_t {
  kBefore = kConnector,
  kAfter,
  kSource,
  kTransaction,
  kDdl,
  kStatus,
  kId,
  kEventCount,
  kCollections
};

std::vector<std::string> NamesOf(size_t first, size_t end, std::initializer_list<std::string> others = {}) {
  std::vector<std::string> names;
  for (size_t name = first; name < end; ++name) names.emplace_back(Facts::LastPartOf(name));
  names.insert(names.end(), others);
  return names;
}

[[gnu::always_inline]] inline void Gather(MemberIndex::Members members, size_t first, size_t end, Facts& facts) {
#pragma GCC unroll 16
  for (size_t name = first; name < end; ++name) facts.Set(name, members[name - first]);
}

const JsonNode* RequireObject(std::string_view name, const JsonNode* member) {
  // No excerpt: a row that was written as a string would show.
  if (member != nullptr && !member->is_object()) Throw(sqlstate::kBadData, "the event's {} is not an object", name);
  return member;
}

// False unless it is a transaction's BEGIN or END.
bool ReadBoundary(const MemberIndex::Members& members, Facts& facts, SourceEvent& event) {
  if (members[kStatus] == nullptr || members[kId] == nullptr || members[kEventCount] == nullptr ||
      members[kCollections] == nullptr) {
    return false;
  }
  const std::string_view status = members[kStatus]->text();
  if (status != "BEGIN" && status != "END") return false;
  facts.Set(kTransactionId, members[kId]);
  event.transaction = ReadTransactionId(status == "END" ? TransactionNote::Kind::kEnd : TransactionNote::Kind::kBegin,
                                        facts.String(kTransactionId));
  if (facts.Has(kSentMs)) event.transaction.time_us = facts.Number(kSentMs, 1000);
  event.data_collections = members.Value(kCollections);
  const std::string_view id = facts[kTransactionId].text();
  event.is_mysql = !ParseDigits(id.substr(0, id.find(':')));
  return true;
}

// What every version writes. Only a flattened row may do without it.
void RequirePosition(const Facts& facts, const SourceEvent& event) {
  const auto require = [&](Facts::Name name) {
    if (!facts.Has(name)) facts.ThrowBad(name, "");
  };
  if (!facts.Has(kTimeUs)) require(kTimeMs);
  if (event.header.op == Op::kIncrementalSnapshot) return;
  require(event.is_mysql ? kFile : kLsn);
  if (event.header.op != Op::kSnapshot) require(event.is_mysql ? kPos : kTxId);
}

bool HasAll(const JsonNode& payload, std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(names, [&](std::string_view name) { return payload.Find(name) != nullptr; });
}

}  // namespace

EnvelopeReader::EnvelopeReader()
    : envelope_(NamesOf(
          kOp, kConnector,
          {"before", "after", "source", "transaction", "ddl", "status", "id", "event_count", "data_collections"})),
      source_(NamesOf(kConnector, kTransactionId)),
      transaction_(NamesOf(kTransactionId, kCount)) {}

EnvelopeReader::Outcome EnvelopeReader::Read(const JsonNode& payload, const Record& record, SourceEvent& event) {
  const MemberIndex::Members members = envelope_.In(payload);
  Facts facts;
  Gather(members, kOp, kConnector, facts);
  const JsonNode* source = members[kSource];
  if (source == nullptr || !source->is_object()) {
    return ReadBoundary(members, facts, event) ? Outcome::kControl : Outcome::kNeither;
  }
  if (facts.Has(kOp) ? facts[kOp].text() == "m" : members[kDdl] != nullptr) return Outcome::kControl;
  Gather(source_.In(*source), kConnector, kTransactionId, facts);
  if (const JsonNode* transaction = RequireObject("transaction", members.Value(kTransaction))) {
    Gather(transaction_.In(*transaction), kTransactionId, kCount, facts);
  } else {
    for (const Facts::Name name : {kTransactionId, kTotalOrder}) facts.Set(name, nullptr);
  }

  event.is_mysql = event.schema_may_be_database = IsMysqlConnector(facts.String(kConnector));
  event.connector = facts.String(kName);
  event.schema = facts.String(event.is_mysql ? kDb : kSchema);
  event.table = facts.String(kTable);
  event.header.op = ReadOp(facts);
  // In a streamed change it is NULL, and "false" is only its default.
  event.null_as_default = facts.TextOr(kSnapshot, "") == "false" && facts[kSnapshot].is_string();
  RequirePosition(facts, event);
  ReadPosition(facts, record, event);
  event.before = RequireObject("before", members.Value(kBefore));
  event.after = RequireObject("after", members.Value(kAfter));
  return Outcome::kChange;
}

// Strict, since a flattened row that passed for one would be lost unnoticed.
bool LooksLikeControlRecord(const JsonNode& payload) {
  const bool is_heartbeat = payload.size() == 1 && HasAll(payload, {"ts_ms"});
  const bool is_notification = HasAll(payload, {"id", "type", "aggregate_type", "additional_data"});
  const bool is_signal = payload.TextOf("type").ends_with("-snapshot") &&
                         payload.size() == size_t{1} + HasAll(payload, {"id"}) + HasAll(payload, {"data"});
  return is_heartbeat || is_notification || is_signal;
}

void ThrowNoEvent(const JsonNode& payload, const Record& record) {
  const auto refuse = [](std::string_view likeness, std::string hint) {
    Throw(MakeError(sqlstate::kNotSupported, "the record is no Debezium change event: it looks like {}", likeness)
              .WithHint(std::move(hint)));
  };
  if (HasAll(payload, {"specversion"})) {
    refuse("a CloudEvent", "use Kafka Connect's JSON converter or an Avro converter as the value.converter");
  }
  if (record.FindHeader("id") != nullptr) {
    refuse("an outbox message", "pass --connector, which tells the topics that its EventRouter writes");
  }
  if (!payload.is_object()) refuse("a single value", "check that --topics names only Debezium's topics");
  if (HasAll(payload, {"op", "after"})) {
    Throw(MakeError(sqlstate::kBadData, "the event has no source").WithHint("check that no transform removes it"));
  }
  Throw(MakeError(sqlstate::kNotSupported,
                  "the record is no Debezium change event: it looks like a flattened row that does not fit a stored "
                  "table, or another producer's message")
            .WithHint("check that --topics names only Debezium's topics, and pass --connector if it flattens events"));
}

}  // namespace viewkeeper
