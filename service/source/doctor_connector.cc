#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>

#include "service/source/connector_plan.h"
#include "service/source/doctor.h"
#include "service/source/drift.h"

namespace viewkeeper {
namespace {

// As Debezium matches its lists: whole names, in either case.
bool Matches(const std::string& pattern, const std::string& name) {
  const RE2 compiled("(?i)" + pattern, RE2::Quiet);
  if (!compiled.ok()) {
    Throw(MakeError(sqlstate::kNotSupported, "cannot check the connector's pattern {}: {}", pattern, compiled.error())
              .WithHint("write it without look-around or back-references, or leave --connector out"));
  }
  return RE2::FullMatch(name, compiled);
}

// `kind` is "schema", "table" or "column".
bool IsCaptured(const ConnectorSettings& connector, const std::string& kind, const std::string& name) {
  const auto matches = [&](const std::string& pattern) { return Matches(pattern, name); };
  const Names included = connector.List(kind + ".include.list");
  return (included.empty() || std::ranges::any_of(included, matches)) &&
         std::ranges::none_of(connector.List(kind + ".exclude.list"), matches);
}

void CheckCapture(const ConnectorSettings& connector, const TableLayout& table, Findings& findings) {
  const auto is_captured = [&](const std::string& name) { return IsCaptured(connector, "table", name); };
  if (!IsCaptured(connector, "schema", table.schema) ||
      (!is_captured(table.QualifiedName()) && std::ranges::none_of(table.partitions, is_captured))) {
    return findings.Fault("not-captured", "the connector leaves out the table " + table.QualifiedName(),
                          "add it to table.include.list, then run `viewkeeper bootstrap`");
  }
  for (const Field& column : table.columns) {
    const std::string name = table.QualifiedName() + "." + column.name;
    if (IsCaptured(connector, "column", name)) continue;
    findings.Fault("not-captured", "the connector leaves out the column " + name,
                   "correct column.include.list or column.exclude.list, then run `viewkeeper bootstrap`");
  }
}

void CheckSkipped(const ConnectorSettings& connector, Findings& findings) {
  constexpr std::pair<const char*, const char*> kOperations[] = {
      {"c", "inserts"}, {"u", "updates"}, {"d", "deletes"}, {"t", "truncates"}};
  const Names skipped = connector.List("skipped.operations", "t");
  for (const auto& [letter, operation] : kOperations) {
    const auto is_it = [wanted = letter](const std::string& item) { return absl::EqualsIgnoreCase(item, wanted); };
    if (std::ranges::none_of(skipped, is_it)) continue;
    findings.Fault("skipped-operations", fmt::format("the connector skips {}, so the views miss them", operation),
                   "set skipped.operations=none");
  }
}

void CheckNullsKept(const Patient& patient, Findings& findings) {
  const ConnectorSettings& connector = *patient.connector;
  if (!connector.Get("value.converter", "JsonConverter").ends_with("JsonConverter")) return;
  // A converter's settings count only where the connector names the converter itself.
  if (!connector.Get("value.converter").empty() &&
      absl::EqualsIgnoreCase(connector.Get("value.converter.replace.null.with.default"), "false")) {
    return;
  }
  ReportNullsAsDefaults(patient, findings);
}

void CheckTransactions(const ConnectorSettings& connector, Findings& findings) {
  if (SendsTransactions(connector)) return;
  findings.Warn(
      "transactions", "the connector sends no transaction metadata, so readers may see part of a transaction",
      "set provide.transaction.metadata=true, and give the topic " + TransactionTopic(connector) + " one partition");
}

void CheckHeartbeat(const ConnectorSettings& connector, Findings& findings) {
  const std::string query = connector.Get("heartbeat.action.query");
  if (connector.Get("heartbeat.interval.ms", "0") != "0" && !query.empty()) {
    if (!SendsTransactions(connector) || absl::StrContains(absl::AsciiStrToLower(query), "current_snapshot")) return;
    return findings.Warn(
        "heartbeat",
        "the heartbeat does not say which transactions have finished, so a read that waits for an old "
        "one, or for one that changed no captured table, times out",
        "add the text column snapshot to viewkeeper_heartbeat, and set heartbeat.action.query=" + HeartbeatStatement());
  }
  findings.Warn(
      "heartbeat", "the connector writes no heartbeat, so an idle source looks like a stalled one",
      "capture the table viewkeeper_heartbeat, and set heartbeat.interval.ms=1000 and heartbeat.action.query=" +
          HeartbeatStatement());
}

}  // namespace

void ReportNullsAsDefaults(const Patient& patient, Findings& findings) {
  Names exposed;
  for (const TableLayout& layout : patient.schema.tables()) {
    const SourceTable* table = FindTable(patient.tables, NameOf(layout));
    for (const Field& field : layout.columns) {
      const SourceColumn* column = table == nullptr ? nullptr : table->FindColumn(field.name);
      if (column != nullptr && !column->not_null && column->has_default)
        exposed.push_back(layout.name + "." + field.name);
    }
  }
  if (exposed.empty()) return;
  findings.Fault("null-as-default", "a NULL arrives as the column's default in " + absl::StrJoin(exposed, ", "),
                 "set value.converter=org.apache.kafka.connect.json.JsonConverter and "
                 "value.converter.replace.null.with.default=false, then run `viewkeeper bootstrap`");
}

void ExamineConnector(const Patient& patient, Findings& findings) {
  for (const TableLayout& table : patient.schema.tables()) CheckCapture(*patient.connector, table, findings);
  CheckSkipped(*patient.connector, findings);
  CheckNullsKept(patient, findings);
  CheckTransactions(*patient.connector, findings);
  CheckHeartbeat(*patient.connector, findings);
}

bool SendsTransactions(const ConnectorSettings& connector) {
  return absl::EqualsIgnoreCase(connector.Get("provide.transaction.metadata"), "true");
}

std::string TransactionTopic(const ConnectorSettings& connector) {
  return connector.Get("topic.prefix", "PREFIX") + connector.Get("topic.delimiter", ".") +
         connector.Get("topic.transaction", "transaction");
}

Names MessageKey(const ConnectorSettings& connector, const SourceTable& table) {
  Names key;
  for (const std::string& entry : connector.List("message.key.columns", "", ';')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(entry, absl::MaxSplits(':', 1));
    if (!Matches(parts.first, table.name.Dotted())) continue;
    for (const auto pattern : absl::StrSplit(parts.second, ',')) {
      for (const SourceColumn& column : table.columns) {
        if (Matches(std::string(absl::StripAsciiWhitespace(pattern)), column.name)) key.push_back(column.name);
      }
    }
  }
  return key.empty() ? table.key : key;
}

}  // namespace viewkeeper
