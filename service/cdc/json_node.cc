#include "service/cdc/json_node.h"

#include <fmt/format.h>

#include <cmath>

#include "service/cdc/base64.h"
#include "views/value/json_form.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

constexpr int64_t kExcerptCharacters = 40;

}  // namespace

const JsonNode* JsonNode::Find(std::string_view name) const {
  if (!is_object()) return nullptr;
  for (const JsonNode& member : *this) {
    if (member.name() == name) return &member;
  }
  return nullptr;
}

std::string_view JsonNode::TextOf(std::string_view name) const {
  const JsonNode* member = Find(name);
  return member != nullptr ? member->text() : "";
}

std::string JsonNode::Excerpt() const {
  if (is_object()) return "an object";
  if (is_array()) return "an array";
  if (kind_ == Kind::kBytes) return fmt::format("a value of {} bytes", text_size_);
  const std::string_view start = FirstCharacters(text(), kExcerptCharacters);
  JsonNode shortened = *this;
  shortened.text_size_ = static_cast<uint32_t>(start.size());
  std::string excerpt;
  shortened.AppendJson(excerpt);
  return start.size() < text().size() ? excerpt + "..." : excerpt;
}

void JsonNode::AppendJson(std::string& out) const {
  switch (kind_) {
    case Kind::kString:
      return AppendJsonString(text(), out);
    case Kind::kBytes:
      return AppendJsonString(EncodeBase64(text()), out);
    case Kind::kLong:
      return AppendInteger(static_cast<int64_t>(word_), out);
    case Kind::kDouble: {
      const double number = binary_double();
      if (std::isfinite(number)) return void(out += fmt::format("{}", number));
      return AppendJsonString(std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity", out);
    }
    case Kind::kArray:
    case Kind::kObject:
      out += is_object() ? '{' : '[';
      for (const JsonNode& child : *this) {
        if (&child != begin()) out += ',';
        if (is_object()) {
          AppendJsonString(child.name(), out);
          out += ':';
        }
        child.AppendJson(out);
      }
      out += is_object() ? '}' : ']';
      return;
    default:
      out += text();
  }
}

}  // namespace viewkeeper
