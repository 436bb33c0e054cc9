#include "service/cdc/flattened.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <utility>

#include "service/cdc/position.h"
#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;
using Deletes = FlattenOptions::Deletes;
using enum Facts::Name;

// The fact that add.fields means by `field`, or kCount. A bare time is the envelope's own.
size_t FactOf(std::string_view field) {
  for (size_t fact = 0; fact < kCount; ++fact) {
    if (field == Facts::kPaths[fact] || field == Facts::LastPartOf(fact)) return fact;
  }
  return kCount;
}

Op OpOf(const FlatReader::Marks& marks, const Record& record, const JsonNode* row) {
  if (row == nullptr || (marks.deleted != nullptr && marks.deleted->text() == "true")) return Op::kDelete;
  if (!marks.facts.Has(kOp)) return record.has_key_change_header ? Op::kInsert : Op::kUpdate;
  const Op op = ReadOp(marks.facts);
  return op == Op::kSnapshot && marks.named[kLsn] && !marks.facts.Has(kLsn) ? Op::kIncrementalSnapshot : op;
}

}  // namespace

TopicName::TopicName(std::string_view topic) : prefix(topic.substr(0, topic.find('.'))) {
  const size_t last = topic.rfind('.');
  table = topic.substr(last + 1);
  const size_t before = last == std::string_view::npos ? last : topic.substr(0, last).rfind('.');
  if (before == std::string_view::npos) return;
  prefix = topic.substr(0, before);
  schema = topic.substr(before + 1, last - before - 1);
}

// Without a list, each fact may be under either of its default names.
std::vector<FlatReader::Place> FlatReader::PlacesOf(const std::vector<MovedField>* listed) {
  std::vector<Place> places;
  if (listed != nullptr) {
    for (const MovedField& moved : *listed) {
      if (FactOf(moved.field) != kCount) places.push_back({FactOf(moved.field), moved.name});
    }
    return places;
  }
  for (size_t fact = 0; fact < kCount; ++fact) {
    const std::string path(Facts::kPaths[fact]);
    const std::string bare(Facts::LastPartOf(fact));
    places.push_back({fact, "__" + absl::StrReplaceAll(path, {{".", "_"}})});
    if (bare != path && FactOf(bare) == fact) places.push_back({fact, "__" + bare});
  }
  return places;
}

FlatReader::FlatReader(const ConnectorProfile& profile, RecordParser& header_parser)
    : profile_(profile),
      header_parser_(header_parser),
      fields_(PlacesOf(profile.flatten ? &profile.flatten->fields : nullptr)),
      headers_(PlacesOf(profile.flatten ? &profile.flatten->headers : nullptr)) {
  std::vector<std::string> names;
  names.reserve(fields_.size() + 1);
  for (const Place& field : fields_) names.push_back(field.name);
  names.emplace_back("__deleted");
  index_ = MemberIndex(std::move(names));
  if (!profile.flatten) return;
  Marks expected;
  for (const Place& field : fields_) expected.named.set(field.fact);
  for (const Place& header : headers_) expected.named.set(header.fact);
  Warn(expected, profile.flatten->deletes, profile.name);
}

FlatReader::Marks FlatReader::FindMarks(const Record& record, const JsonNode* row) {
  Marks marks;
  for (size_t i = 0; !record.headers.empty() && i < headers_.size(); ++i) {
    const Record::Header* header = record.FindHeader(headers_[i].name);
    if (header == nullptr) continue;
    const size_t fact = headers_[i].fact;
    marks.named.set(fact);
    marks.names_table_in_header |= fact == kTable;
    if (!header->value) continue;
    const JsonNode& sent = header_parser_.ParseLoosely(*header->value);
    const std::string& text = header_texts_[fact].assign(sent.text());
    const bool is_number = Facts::IsNumber(fact) && ParseDigits(text);
    header_nodes_[fact] = JsonNode::Scalar(is_number ? JsonNode::Kind::kInteger : sent.kind(), text);
    marks.facts.Set(fact, &header_nodes_[fact]);
  }
  if (row == nullptr) return marks;
  const MemberIndex::Members members = index_.In(*row);
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (members[i] == nullptr) continue;
    marks.named.set(fields_[i].fact);
    marks.facts.Set(fields_[i].fact, members[i]);
  }
  marks.deleted = members[fields_.size()];
  return marks;
}

void FlatReader::Read(const Marks& marks, const Record& record, const JsonNode* row, SourceEvent& event) const {
  const Facts& facts = marks.facts;
  const TopicName topic(record.topic);
  std::string_view kind =
      facts.TextOr(kConnector, record.connector_kind.empty() ? profile_.kind : record.connector_kind);
  if (kind.empty() && (marks.named[kFile] || marks.named[kGtid])) kind = "mysql";
  if (kind.empty() && (marks.named[kLsn] || marks.named[kTxId] || marks.named[kSchema])) kind = "postgresql";
  event.is_mysql = !kind.empty() && IsMysqlConnector(kind);
  const std::string_view name = !record.connector_name.empty() ? record.connector_name : profile_.name;
  event.connector = facts.TextOr(kName, name.empty() ? topic.prefix : name);
  event.table = facts.TextOr(kTable, topic.table);
  event.schema = facts.TextOr(event.is_mysql ? kDb : kSchema, event.table == topic.table ? topic.schema : "");
  event.schema_may_be_database = event.is_mysql || kind.empty() || event.schema.empty();

  ChangeHeader& header = event.header;
  header.op = OpOf(marks, record, row);
  (header.op == Op::kDelete ? event.before : event.after) = row;
  event.has_unmarked_snapshots = !marks.named[kSnapshot];
  ReadPosition(facts, record, event);
  // Only a start-up snapshot may remove rows, so it must be told from a blocking or an incremental one.
  const bool shows_start_up =
      (!event.is_mysql && facts.Has(kSequence) && facts.Has(kLsn)) || (facts.Has(kSnapshot) && !record.run_id.empty());
  if (header.op == Op::kSnapshot && !shows_start_up) header.follows_no_commit = false;
}

void FlatReader::WarnOnce(const Marks& marks, std::string_view connector) {
  if (!has_warned_) Warn(marks, marks.deleted != nullptr ? Deletes::kMarked : Deletes::kTombstone, connector);
}

void FlatReader::Warn(const Marks& marks, Deletes deletes, std::string_view connector) {
  has_warned_ = true;
  const auto has = [&](auto... facts) { return (marks.named[facts] && ...); };
  const auto warn = [&](std::string_view what, std::string_view cure) {
    Log(LogLevel::kWarning, "the connector {} flattens its events{}\nhint: in its ExtractNewRecordState, set {}",
        connector, what, cure);
  };
  constexpr std::string_view kAddFields =
      "add.fields=op,table,snapshot,source.ts_ms and, for PostgreSQL, schema,lsn,txId,sequence or, for MySQL, "
      "db,server_id,gtid,file,pos";
  const bool has_time = has(kTimeMs) || has(kTimeUs) || has(kTimeNs);
  if (!has(kLsn) && !has(kSequence) && !has(kFile, kPos) && !has(kGtid)) {
    warn(
        " and leaves out their positions. Rows are applied in the order in which they were sent, so the views are "
        "right "
        "once all is read. Repeats cannot be recognised: after the connector restarts, a row may go back to an older "
        "state until they have passed",
        kAddFields);
  } else if (!has_time || !has(kOp) || !(has(kTxId, kSequence) || has(kFile, kPos))) {
    warn(
        " and leaves out part of their positions. Repeats are recognised, but a change may be taken for one if its key "
        "was freed by a concurrent transaction, just after a snapshot, or after a restore or a failover",
        kAddFields);
  }
  if (deletes == Deletes::kMarked) return;
  warn(deletes == Deletes::kDropped ? " and drops deletes, so deleted rows stay in the views"
                                    : " and does not mark deletes. A tombstone deletes the row of its key; if the "
                                      "connector drops them, deleted rows stay in the views",
       "delete.tombstone.handling.mode=rewrite");
}

}  // namespace viewkeeper
