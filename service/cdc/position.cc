#include "service/cdc/position.h"

#include <xxhash.h>

#include <algorithm>

#include "service/cdc/digits.h"
#include "service/cdc/json_token.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;
using enum Facts::Name;

bool IsRead(const ChangeHeader& header) { return header.op == Op::kSnapshot || header.op == Op::kIncrementalSnapshot; }

struct Sequence {
  std::optional<uint64_t> previous_commit;
  std::optional<uint64_t> lsn;
};

// Reads `null` or a quoted number.
bool ReadSequencePart(std::string_view text, std::optional<uint64_t>& number) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return text == "null";
  number = ParseDigits(text.substr(1, text.size() - 2));
  return number.has_value();
}

// Absent for the shorter lists of early versions, which left out what was null.
std::optional<Sequence> ReadSequence(const Facts& facts) {
  const std::string_view text = facts.String(kSequence);
  const size_t comma = text.find(',');
  const bool is_list = text.starts_with('[') && text.ends_with(']');
  if (is_list && comma == std::string_view::npos) return std::nullopt;
  Sequence sequence;
  if (!is_list || !ReadSequencePart(text.substr(1, comma - 1), sequence.previous_commit) ||
      !ReadSequencePart(text.substr(comma + 1, text.size() - comma - 2), sequence.lsn)) {
    facts.ThrowBad(kSequence, "a list of two positions");
  }
  return sequence;
}

void ReadWalPosition(const Facts& facts, ChangeHeader& header) {
  SourcePosition& position = header.position;
  const std::optional<Sequence> given = facts.Has(kSequence) ? ReadSequence(facts) : std::nullopt;
  const Sequence sequence = given.value_or(Sequence());
  // An incremental snapshot has no position of its own, and a snapshot of a standby has no transaction.
  position.change_order = facts.Has(kLsn) ? facts.Number(kLsn) : sequence.lsn.value_or(0);
  position.transaction = facts.Has(kTxId) ? facts.Number(kTxId) : IsRead(header) ? 0 : position.change_order;
  position.commit_order = sequence.previous_commit.value_or(position.change_order);
  header.follows_no_commit = !sequence.previous_commit;
  if (!facts.Has(kLsn) && !sequence.lsn) {
    header.log = kUnorderedLog;
  } else if (!given || position.time_us == 0 || !(facts.Has(kTxId) || IsRead(header))) {
    header.log = kLsnOnlyLog;
    // Without a transaction to hold changes together, the previous commit would hide their LSNs.
    if (!facts.Has(kTxId)) position.commit_order = position.change_order;
  }
}

// Takes the number off the end of "binlog.000012", "uuid:12" or "0-1-12".
uint64_t TakeLastNumber(const Facts& facts, Facts::Name name, std::string_view& rest) {
  const std::string_view text = facts.String(name);
  for (rest = text; !rest.empty() && IsDigit(rest.back());) rest.remove_suffix(1);
  const std::optional<uint64_t> number = ParseDigits(text.substr(rest.size()));
  if (!number) facts.ThrowBad(name, "a name that ends in a number");
  return *number;
}

// `row` is not used: in a compressed transaction, it starts again with each statement while `pos` stays.
void ReadBinlogPosition(const Facts& facts, const TransactionNote& note, ChangeHeader& header) {
  SourcePosition& position = header.position;
  const bool has_place = !facts.TextOr(kFile, "").empty() && facts.Has(kPos);
  const bool has_gtid = !facts.TextOr(kGtid, "").empty();
  const int64_t server = facts.Has(kServerId) ? facts.Number(kServerId) : 0;
  // A blocking snapshot names the server that was streamed last.
  header.follows_no_commit = header.op == Op::kSnapshot && server == 0;
  header.log = kUnorderedLog;
  if (!has_place && !has_gtid) return;
  std::string_view name;
  if (has_place) position.change_order = (TakeLastNumber(facts, kFile, name) << kBinlogPlaceBits) + facts.Number(kPos);
  if (has_gtid) {
    // It names the transaction on every replica, so the connector may move between them.
    position.commit_order = TakeLastNumber(facts, kGtid, name);
  } else if (note.kind != TransactionNote::Kind::kNone) {
    position.commit_order = ReadTransactionId(TransactionNote::Kind::kEnd, facts.String(kTransactionId)).order;
  } else {
    position.commit_order = position.change_order;
  }
  position.transaction = position.commit_order;
  header.log = std::max(static_cast<uint32_t>(XXH3_64bits_withSeed(name.data(), name.size(), has_gtid ? 0 : server)),
                        kOutboxLog + 1);
}

int64_t ReadSourceTime(const Facts& facts) {
  if (facts.Has(kTimeUs)) return facts.Number(kTimeUs);
  if (facts.Has(kTimeNs)) return facts.Number(kTimeNs) / 1000;
  return facts.Has(kTimeMs) ? facts.Number(kTimeMs, 1000) : 0;
}

int64_t ReadSentTime(const Facts& facts, const Record& record, int64_t source_time_us) {
  if (facts.Has(kSentNs)) return facts.Number(kSentNs);
  if (facts.Has(kSentUs)) return facts.Number(kSentUs, 1000);
  if (facts.Has(kSentMs)) return facts.Number(kSentMs, 1'000'000);
  return record.timestamp_ms > 0 ? SentTimeOf(record) : std::min(source_time_us, INT64_MAX / 1000) * 1000;
}

}  // namespace

bool IsMysqlConnector(std::string_view connector) {
  if (connector == "postgresql") return false;
  if (connector == "mysql" || connector == "mariadb") return true;
  Throw(MakeError(
            sqlstate::kNotSupported, "the event is from the connector {}",
            JsonNode::Scalar(IsUtf8(connector) ? JsonNode::Kind::kString : JsonNode::Kind::kBytes, connector).Excerpt())
            .WithHint("only events from Debezium's PostgreSQL, MySQL and MariaDB connectors can be applied"));
}

Op ReadOp(const Facts& facts) {
  const std::string_view op = facts.String(kOp);
  if (op == "c") return Op::kInsert;
  if (op == "u") return Op::kUpdate;
  if (op == "d") return Op::kDelete;
  if (op == "t") return Op::kTruncate;
  if (op != "r") facts.ThrowBad(kOp, "one of c, u, d, r, t and m");
  return facts.TextOr(kSnapshot, "") == "incremental" ? Op::kIncrementalSnapshot : Op::kSnapshot;
}

void ReadPosition(const Facts& facts, const Record& record, SourceEvent& event) {
  ChangeHeader& header = event.header;
  event.has_unmarked_snapshots |= facts.Has(kSnapshot) && !facts[kSnapshot].is_string();
  // After an interrupted snapshot, streamed changes still say "snapshot": only `op` tells.
  if (header.op == Op::kSnapshot) {
    header.hides_snapshot_end = event.has_unmarked_snapshots;
    header.ends_snapshot = facts.TextOr(kSnapshot, "") == "last";
  }
  header.position.time_us = ReadSourceTime(facts);
  header.sent_ns = ReadSentTime(facts, record, header.position.time_us);
  if (facts.Has(kTransactionId) && facts.Has(kTotalOrder)) {
    event.transaction = ReadTransactionId(TransactionNote::Kind::kEvent, facts.String(kTransactionId));
    event.transaction.order = facts.Number(kTotalOrder);
  }
  event.is_mysql ? ReadBinlogPosition(facts, event.transaction, header) : ReadWalPosition(facts, header);
}

int64_t SentTimeOf(const Record& record) {
  return std::clamp<int64_t>(record.timestamp_ms, 0, INT64_MAX / 1'000'000) * 1'000'000;
}

}  // namespace viewkeeper
