#include "views/sql/diagnostics.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <numeric>

namespace viewkeeper::sql {
namespace {

// Levenshtein's distance, ignoring case.
size_t Distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replace = diagonal + (absl::ascii_tolower(letter) == absl::ascii_tolower(to[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replace, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Suggest(std::string_view name, const std::vector<std::string>& candidates, std::string otherwise) {
  size_t nearest = std::min<size_t>(3, (name.size() + 1) / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::string last = absl::StrReplaceAll(candidate.substr(candidate.rfind('.') + 1), {{"\"", ""}});
    const size_t distance = Distance(name, last);
    if (distance >= nearest) continue;
    nearest = distance;
    otherwise = fmt::format("did you mean {}?", candidate);
  }
  return otherwise;
}

std::string QuoteIfNeeded(std::string_view name) {
  const bool plain = std::ranges::all_of(
      name, [](char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' || (c & 0x80) != 0; });
  return plain ? std::string(name) : Quote(name);
}

std::string Quote(std::string_view name) {
  return fmt::format("\"{}\"", absl::StrReplaceAll(std::string(name), {{"\"", "\"\""}}));
}

}  // namespace viewkeeper::sql
