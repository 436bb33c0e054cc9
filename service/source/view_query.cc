#include "service/source/view_query.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "service/source/retained_rows.h"
#include "service/source/sql_text.h"

namespace viewkeeper {
namespace {

std::string Unquoted(const std::string& word) {
  if (!word.starts_with('"')) return absl::AsciiStrToLower(word);
  return absl::StrReplaceAll(word.substr(1, word.size() - 2), {{"\"\"", "\""}});
}

class QueryInliner {
 public:
  QueryInliner(const Catalog& catalog, const View& view, std::optional<std::string> clock)
      : catalog_(catalog), clock_(std::move(clock)) {
    for (const Table& table : catalog.tables) schemas_.insert(table.schema);
    for (const auto& [dotted, sql] : catalog.named_queries) {
      const size_t dot = dotted.find('.');
      if (dot != std::string::npos) schemas_.insert(dotted.substr(0, dot));
      unused_[dotted.substr(dot + 1)] = sql;
    }
    for (const View& other : catalog.views) {
      if (&other == &view) break;
      unused_[other.name] = other.select_sql;
    }
  }

  // Takes the schema off each name of a view, or the source's own, perhaps stale, copy would be read.
  std::string Resolve(const std::string& select) {
    const std::string sql = OverRetainedRows(catalog_, select);
    static const std::string kWord(kSqlWord);
    static const RE2 kToken(R"re((?s)(--[^\n]*|/\*.*?\*/|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|\$\$.*?\$\$|(?:)re" + kWord +
                            R"(\s*\.\s*)?)" + kWord + "|.)");
    std::string resolved;
    std::string token;
    std::string qualifier;
    std::string word;
    for (re2::StringPiece rest(sql); RE2::Consume(&rest, kToken, &token, &qualifier, &word);) {
      if (clock_ && qualifier.empty() && !word.starts_with('"')) PinClock(absl::AsciiStrToLower(word), token, rest);
      const bool may_be_view = !word.empty() && (qualifier.empty() || schemas_.contains(Unquoted(qualifier)));
      resolved += may_be_view && Use(Unquoted(word)) ? word : token;
    }
    return resolved;
  }

  const std::string& definitions() const { return definitions_; }

 private:
  void PinClock(const std::string& word, std::string& token, re2::StringPiece& rest) const {
    static const RE2 kNoArguments(R"(\s*\(\s*\))");
    const bool is_call = word == "now" || word == "transaction_timestamp" || word == "statement_timestamp";
    if (word == "current_timestamp" || (is_call && RE2::Consume(&rest, kNoArguments))) token = "(" + *clock_ + ")";
    if (word == "current_date") token = "(" + *clock_ + "::date)";
    if (word == "localtimestamp") token = "(" + *clock_ + "::timestamp)";
  }

  bool Use(const std::string& name) {
    if (const auto entry = unused_.extract(name)) {
      const std::string sql = Resolve(entry.mapped());
      definitions_ += (used_.empty() ? "WITH " : ", ") + QuoteName(name) + " AS NOT MATERIALIZED (" + sql + "\n) ";
      used_.insert(name);
    }
    return used_.contains(name);
  }

  const Catalog& catalog_;
  std::optional<std::string> clock_;
  std::set<std::string> schemas_ = {"public"};
  std::map<std::string, std::string> unused_;
  std::set<std::string> used_;
  std::string definitions_;
};

}  // namespace

std::string SourceQueryOf(const Catalog& catalog, const View& view, std::optional<int64_t> pinned_clock_us) {
  std::optional<std::string> clock;
  if (pinned_clock_us) clock = fmt::format("(timestamptz 'epoch' + interval '{} microseconds')", *pinned_clock_us);
  QueryInliner inliner(catalog, view, std::move(clock));
  const std::string select = inliner.Resolve(view.select_sql);
  return inliner.definitions() + "SELECT * FROM (" + select + "\n) q";
}

}  // namespace viewkeeper
