#include "service/http/target.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>

#include "service/http/json_writer.h"
#include "views/base/percent_encoding.h"

namespace viewkeeper {
namespace {

std::string Unescape(std::string_view raw, bool plus_is_space) {
  const auto is_plain = [](char c) { return c > 0 && absl::ascii_isascii(c) && c != '%' && c != '+'; };
  if (std::ranges::all_of(raw, is_plain)) return std::string(raw);
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i) {
    if (raw[i] != '%') {
      text.push_back(plus_is_space && raw[i] == '+' ? ' ' : raw[i]);
      continue;
    }
    const std::string_view digits = raw.substr(i + 1, 2);
    uint8_t byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.begin() + 2) {
      Throw(MakeError(sqlstate::kBadParameter, "the URL has a % that two hexadecimal digits do not follow")
                .WithHint("write a percent sign as %25"));
    }
    text.push_back(static_cast<char>(byte));
    i += 2;
  }
  const bool is_ascii = std::ranges::all_of(text, absl::ascii_isascii);
  if (text.find('\0') != std::string::npos || (!is_ascii && WithValidUtf8(text) != text)) {
    Throw(MakeError(sqlstate::kBadParameter, "the URL holds a zero byte or text that is not UTF-8")
              .WithHint("encode the text as UTF-8 before escaping it"));
  }
  return text;
}

template <typename Visit>
void ForEachPart(std::string_view text, char separator, Visit visit) {
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    visit(text.substr(0, end));
  }
}

}  // namespace

Target ParseTarget(std::string_view text) {
  if (!text.starts_with('/')) Throw(sqlstate::kBadParameter, "the request's path does not start with /");
  const size_t mark = text.find('?');
  Target target{.path = text.substr(0, mark)};
  target.segments.reserve(static_cast<size_t>(std::ranges::count(target.path, '/')));
  ForEachPart(target.path.substr(1), '/', [&](std::string_view raw) {
    target.segments.push_back({raw, Unescape(raw, false)});
  });
  if (mark == std::string_view::npos) return target;
  ForEachPart(text.substr(mark + 1), '&', [&](std::string_view raw) {
    if (raw.empty()) return;
    const size_t equals = raw.find('=');
    const std::string_view value = equals == std::string_view::npos ? "" : raw.substr(equals + 1);
    target.parameters.push_back({raw, Unescape(raw.substr(0, equals), true), Unescape(value, true)});
  });
  return target;
}

std::string EscapeUrl(std::string_view url) { return PercentEncoded(url, "%/?&=+-._~:@!$*(),"); }

}  // namespace viewkeeper
