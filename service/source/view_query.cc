#include "service/source/view_query.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "service/source/sql_text.h"

namespace viewkeeper {
namespace {

std::string Unquoted(const std::string& word) {
  if (!word.starts_with('"')) return absl::AsciiStrToLower(word);
  return absl::StrReplaceAll(word.substr(1, word.size() - 2), {{"\"\"", "\""}});
}

class QueryInliner {
 public:
  QueryInliner(const Catalog& catalog, const View& view) {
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
  std::string Resolve(const std::string& sql) {
    static const std::string kWord = R"re(("(?:[^"]|"")+"|[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*))re";
    static const RE2 kToken(R"re((?s)(--[^\n]*|/\*.*?\*/|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|\$\$.*?\$\$|(?:)re" + kWord +
                            R"(\s*\.\s*)?)" + kWord + "|.)");
    std::string resolved;
    std::string token;
    std::string qualifier;
    std::string word;
    for (re2::StringPiece rest(sql); RE2::Consume(&rest, kToken, &token, &qualifier, &word);) {
      const bool may_be_view = !word.empty() && (qualifier.empty() || schemas_.contains(Unquoted(qualifier)));
      resolved += may_be_view && Use(Unquoted(word)) ? word : token;
    }
    return resolved;
  }

  const std::string& definitions() const { return definitions_; }

 private:
  bool Use(const std::string& name) {
    if (const auto entry = unused_.extract(name)) {
      const std::string sql = Resolve(entry.mapped());
      definitions_ += (used_.empty() ? "WITH " : ", ") + QuoteName(name) + " AS NOT MATERIALIZED (" + sql + "\n) ";
      used_.insert(name);
    }
    return used_.contains(name);
  }

  std::set<std::string> schemas_ = {"public"};
  std::map<std::string, std::string> unused_;
  std::set<std::string> used_;
  std::string definitions_;
};

}  // namespace

std::string SourceQueryOf(const Catalog& catalog, const View& view) {
  QueryInliner inliner(catalog, view);
  const std::string select = inliner.Resolve(view.select_sql);
  return inliner.definitions() + "SELECT * FROM (" + select + "\n) q";
}

}  // namespace viewkeeper
