#include "service/cdc/outbox.h"

#include <algorithm>
#include <utility>

#include "service/cdc/json_token.h"
#include "service/cdc/position.h"
#include "service/metrics/log.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Kind = JsonNode::Kind;
using Part = RecordParser::Part;

const Field* FindColumn(const TableLayout& table, std::string_view name) {
  const auto found = std::ranges::find(table.columns, name, &Field::name);
  return found != table.columns.end() ? &*found : nullptr;
}

// A header, or a key that StringConverter wrote, is text whatever its column's type.
Kind KindOfText(std::string_view text, const Type& type) {
  if (IsTextual(type.id) || type.id == TypeId::kJson || type.id == TypeId::kJsonb || type.id == TypeId::kEnum ||
      type.id == TypeId::kBytea) {
    return Kind::kString;
  }
  const std::string padded = std::string(text).append(sizeof(uint64_t), '\0');
  JsonNode node = JsonNode::Null();
  return ScanUnquoted(padded.data(), node) == padded.data() + text.size() ? node.kind() : Kind::kString;
}

}  // namespace

OutboxReader::OutboxReader(const ConnectorProfile& profile, std::span<const TableLayout> tables, RecordParser& parser)
    : options_(profile.outbox.value_or(OutboxOptions())),
      is_stated_(profile.outbox.has_value()),
      tables_(tables),
      parser_(parser) {
  for (const TableLayout& table : tables) {
    const bool is_named_so = AsciiLower(table.name).find("outbox") != std::string::npos &&
                             !table.name.starts_with(OutboxOptions().topic_prefix);
    if (options_.tables.size() == 1 && options_.tables[0] == table.name) {
      candidates_ = {&table};
      return;
    }
    if (is_named_so) candidates_.push_back(&table);
  }
}

bool OutboxReader::Takes(const Record& record) const {
  return record.topic.size() >= options_.topic_prefix.size() + options_.topic_suffix.size() &&
         record.topic.starts_with(options_.topic_prefix) && record.topic.ends_with(options_.topic_suffix) &&
         record.FindHeader("id") != nullptr;
}

void OutboxReader::Read(const Record& record, SourceEvent& event) {
  // With no connector's name, no connector's snapshot speaks for the table, and it holds back none's freshness.
  event.header = {.op = ChangeHeader::Op::kInsert, .log = kOutboxLog, .sent_ns = SentTimeOf(record)};
  const TableLayout* table = TableOf(record.topic);
  if (table == nullptr) return;
  event.schema = table->schema;
  event.table = table->name;
  arena_.Reset();
  members_.clear();
  std::string_view route = record.topic.substr(options_.topic_prefix.size());
  route.remove_suffix(options_.topic_suffix.size());
  CheckEncoding(route);
  AddHeaders(record, *table);
  Add(*table, options_.route_column, JsonNode::Scalar(Kind::kString, route));
  if (FindColumn(*table, options_.key_column) != nullptr) {
    Add(*table, options_.key_column, record.key ? parser_.ParseLoosely(record, Part::kKey).payload : JsonNode::Null());
  }
  AddValue(record, *table);
  event.after = &(row_ = JsonNode::Object(members_));
}

const TableLayout* OutboxReader::TableOf(std::string_view topic) {
  if (const auto named = std::ranges::find(tables_, topic, &TableLayout::name); named != tables_.end()) return &*named;
  constexpr std::string_view kNaming = R"(declare one table with "outbox" in its name, or a table named as the topic)";
  if (candidates_.size() > 1) {
    Throw(MakeError(sqlstate::kBadData, "the outbox message may be a row of {} or of {}",
                    candidates_[0]->QualifiedName(), candidates_[1]->QualifiedName())
              .WithHint(std::string(kNaming)));
  }
  if (candidates_.empty() && !std::exchange(has_warned_, true)) {
    Log(LogLevel::kWarning, "no view reads the outbox messages of topic {}, so they are passed over\nhint: {}", topic,
        kNaming);
  }
  return candidates_.empty() ? nullptr : candidates_[0];
}

void OutboxReader::AddHeaders(const Record& record, const TableLayout& table) {
  const auto add = [&](std::string_view column, std::string_view name) {
    const Record::Header* header = record.FindHeader(name);
    if (header != nullptr) Add(table, column, header->value ? parser_.ParseLoosely(*header->value) : JsonNode::Null());
  };
  add(options_.id_column, "id");
  for (const MovedField& moved : options_.in_headers) add(moved.field, moved.name);
  if (is_stated_) return;
  for (const Field& column : table.columns) {
    if (column.name != options_.payload_column) add(column.name, column.name);
  }
}

void OutboxReader::AddValue(const Record& record, const TableLayout& table) {
  const std::string_view column = options_.payload_column;
  const Field* field = FindColumn(table, column);
  if (field == nullptr && options_.in_envelope.empty()) return;
  if (!record.payload) return Add(table, column, JsonNode::Null());
  const bool is_bare = options_.in_envelope.empty() && !record.payload->starts_with(R"({"schema":)");
  if (is_bare && field->type.Is(TypeId::kBytea) && !record.payload->starts_with('"')) {
    return members_.push_back(JsonNode::Scalar(Kind::kBytes, *record.payload).Named(column));
  }
  const auto [value, block] = parser_.ParseLoosely(record, Part::kValue);
  const JsonNode* within = value.Find("payload");
  if (within != nullptr && !is_stated_) {
    Throw(MakeError(sqlstate::kBadData, R"(the outbox message has a member "payload", which may be all of its payload)")
              .WithHint("pass --connector, whose table.fields.additional.placement tells"));
  }
  if (options_.in_envelope.empty()) {
    const bool is_as_stored = value.is_container() && block == nullptr && is_bare;
    return Add(table, column, is_as_stored ? JsonNode::Scalar(Kind::kString, *record.payload) : value);
  }
  if (within == nullptr) {
    Throw(MakeError(sqlstate::kBadData, R"(the outbox message has no member "payload")")
              .WithHint("check that --connector has the settings that the message was written under"));
  }
  Add(table, column, *within);
  for (const MovedField& moved : options_.in_envelope) {
    if (const JsonNode* member = value.Find(moved.name)) Add(table, moved.field, *member);
  }
}

// Copies what it needs of `sent`, since the parser is used again. The first value of a column counts.
void OutboxReader::Add(const TableLayout& table, std::string_view column, const JsonNode& sent) {
  const Field* field = FindColumn(table, column);
  if (field == nullptr || std::ranges::count(members_, column, &JsonNode::name) > 0) return;
  JsonNode node = sent;
  if (sent.is_container()) {
    std::string json;
    sent.AppendJson(json);
    node = JsonNode::Scalar(Kind::kString, arena_.Copy(json));
  } else if (!sent.text().empty()) {
    node.Refill(sent.is_string() ? KindOfText(sent.text(), field->type) : sent.kind(), arena_.Copy(sent.text()));
  }
  members_.push_back(node.Named(field->name));
}

}  // namespace viewkeeper
