#include "service/source/sql_text.h"

#include <absl/strings/str_replace.h>

namespace viewkeeper {

std::string QuoteName(std::string_view name) {
  return '"' + absl::StrReplaceAll(std::string(name), {{"\"", "\"\""}}) + '"';
}

std::string QuoteName(std::string_view schema, std::string_view name) {
  return QuoteName(schema) + "." + QuoteName(name);
}

std::string QuoteLiteral(std::string_view text) {
  // The E form means the same whatever standard_conforming_strings is.
  const char* opening = text.find('\\') == std::string_view::npos ? "'" : "E'";
  return opening + absl::StrReplaceAll(std::string(text), {{"'", "''"}, {"\\", "\\\\"}}) + "'";
}

std::string QuoteBody(std::string_view body) {
  std::string tag = "$sql";
  while (body.find(tag) != std::string_view::npos) tag += '_';
  return tag + "$" + std::string(body) + tag + "$";
}

std::string ArrayText(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    text += (text.empty() ? "\"" : ",\"") + absl::StrReplaceAll(item, {{"\"", "\\\""}, {"\\", "\\\\"}}) + '"';
  }
  return "{" + text + "}";
}

std::string ColumnList(const Names& columns, std::string_view alias) {
  std::string list;
  for (const std::string& column : columns) {
    if (!list.empty()) list += ", ";
    if (!alias.empty()) list.append(alias).append(".");
    list += QuoteName(column);
  }
  return list;
}

}  // namespace viewkeeper
