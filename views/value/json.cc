#include "views/value/json.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "views/base/interruption.h"
#include "views/value/growth.h"
#include "views/value/json_form.h"
#include "views/value/numeric.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";

[[noreturn]] void Malformed() { Throw(sqlstate::kBadText, "invalid input syntax for type json"); }

bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

char32_t TakeCodeUnit(std::string_view& text) {
  uint16_t unit = 0;
  if (text.size() < 4 || std::from_chars(text.data(), text.data() + 4, unit, 16).ptr != text.data() + 4) Malformed();
  text.remove_prefix(4);
  return unit;
}

// What follows \u.
char32_t TakeUnicodeEscape(std::string_view& text) {
  const char32_t first = TakeCodeUnit(text);
  if (first == 0) Throw("22P05", "unsupported Unicode escape sequence");
  if (first < 0xd800 || first > 0xdfff) return first;
  if (first >= 0xdc00 || !Consume(text, "\\u")) Malformed();
  const char32_t second = TakeCodeUnit(text);
  if (second < 0xdc00 || second > 0xdfff) Malformed();
  return 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00);
}

// Checks the syntax, and writes the jsonb form if it has somewhere to.
class JsonParser {
 public:
  JsonParser(std::string_view text, std::string* out) : rest_(text), out_(out) {}

  void Parse() {
    ReadValue(0);
    SkipSpace();
    if (!rest_.empty()) Malformed();
  }

 private:
  void SkipSpace() {
    while (!rest_.empty() && IsJsonSpace(rest_.front())) rest_.remove_prefix(1);
  }

  bool Take(char c) {
    SkipSpace();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Expect(char c) {
    if (!Take(c)) Malformed();
  }

  void Write(std::string_view text) {
    if (out_ != nullptr) out_->append(text);
  }

  void ReadValue(int depth) {
    CheckJsonDepth(depth);
    if (Take('{')) return ReadObject(depth);
    if (Take('[')) return ReadArray(depth);
    if (rest_.starts_with('"')) {
      const JsonView string = ReadString();
      if (out_ != nullptr) AppendJsonString(string.Unquote(buffer_), *out_);
      return;
    }
    for (const std::string_view word : {"true", "false", "null"}) {
      if (Consume(rest_, word)) return Write(word);
    }
    ReadNumber();
  }

  void ReadArray(int depth) {
    Write("[");
    for (bool first = true; !Take(']'); first = false) {
      if (!first) Expect(',');
      Write(first ? "" : ", ");
      ReadValue(depth + 1);
    }
    Write("]");
  }

  void ReadObject(int depth) {
    std::optional<JsonbObjectWriter> object;
    if (out_ != nullptr) object.emplace(*out_);
    for (bool first = true; !Take('}'); first = false) {
      if (!first) Expect(',');
      SkipSpace();
      const JsonView key = ReadString();
      if (object) object->Key(key.Unquote(buffer_));
      Expect(':');
      ReadValue(depth + 1);
    }
    if (object) object->Finish();
  }

  JsonView ReadString() {
    const char* begin = rest_.data();
    Expect('"');
    while (!rest_.empty() && static_cast<uint8_t>(rest_.front()) >= ' ') {
      const char c = rest_.front();
      rest_.remove_prefix(1);
      if (c == '"') return JsonView({begin, rest_.data()});
      if (c != '\\') continue;
      if (Consume(rest_, "u")) {
        TakeCodeUnit(rest_);
      } else {
        if (rest_.empty() || kEscapeLetters.find(rest_.front()) == kEscapeLetters.npos) break;
        rest_.remove_prefix(1);
      }
    }
    Malformed();
  }

  void ReadDigits() {
    if (rest_.empty() || !IsDigit(rest_.front())) Malformed();
    while (!rest_.empty() && IsDigit(rest_.front())) rest_.remove_prefix(1);
  }

  void ReadNumber() {
    const char* begin = rest_.data();
    Consume(rest_, "-");
    if (!Consume(rest_, "0")) ReadDigits();
    if (Consume(rest_, ".")) ReadDigits();
    if (Consume(rest_, "e") || Consume(rest_, "E")) {
      if (!Consume(rest_, "+")) Consume(rest_, "-");
      ReadDigits();
    }
    if (out_ == nullptr) return;
    Arena arena;
    AppendNumeric(ParseNumeric({begin, rest_.data()}, arena), *out_);
    CheckGrowth(out_->size() - start_);
  }

  std::string_view rest_;
  std::string* out_;
  size_t start_ = out_ != nullptr ? out_->size() : 0;
  std::string buffer_;
};

}  // namespace

void CheckJsonDepth(int depth) {
  if (depth > kJsonDepthMax) Throw("54001", "JSON is nested deeper than the limit of {} levels", kJsonDepthMax);
}

void CheckJson(std::string_view text) { JsonParser(text, nullptr).Parse(); }

void AppendJsonb(std::string_view text, std::string& out) { JsonParser(text, &out).Parse(); }

JsonView::JsonView(std::string_view text) : text_(TrimSpace(text)) {}

JsonKind JsonView::kind() const {
  switch (text_.front()) {
    case '{':
      return JsonKind::kObject;
    case '[':
      return JsonKind::kArray;
    case '"':
      return JsonKind::kString;
    case 'n':
      return JsonKind::kNull;
    case 't':
    case 'f':
      return JsonKind::kBoolean;
    default:
      return JsonKind::kNumber;
  }
}

std::string_view JsonView::Unquote(std::string& buffer) const {
  std::string_view rest = text_.substr(1, text_.size() - 2);
  size_t escape = rest.find('\\');
  if (escape == rest.npos) return rest;
  buffer.clear();
  for (; escape != rest.npos; escape = rest.find('\\')) {
    buffer.append(rest.substr(0, escape));
    const char letter = rest[escape + 1];
    rest.remove_prefix(escape + 2);
    AppendCharacter(letter == 'u' ? TakeUnicodeEscape(rest) : kEscaped[kEscapeLetters.find(letter)], buffer);
  }
  return buffer.append(rest);
}

int64_t JsonView::CountChildren() const {
  int64_t count = 0;
  for (JsonChildren child(*this); child.Next();) ++count;
  return count;
}

JsonChildren::JsonChildren(JsonView container)
    : rest_(TrimSpace(container.text().substr(1, container.text().size() - 2))),
      is_object_(container.kind() == JsonKind::kObject) {}

bool JsonChildren::Next() {
  if (rest_.empty()) return false;
  if (is_object_) key_ = TakeValue();
  value_ = TakeValue();
  return true;
}

// Up to the next comma or colon that lies outside strings and brackets.
JsonView JsonChildren::TakeValue() {
  size_t end = 0;
  for (int depth = 0; end < rest_.size(); ++end) {
    const char c = rest_[end];
    if (c == '"') {
      for (++end; rest_[end] != '"'; ++end) end += rest_[end] == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (depth == 0 && (c == ',' || c == ':')) {
      break;
    }
  }
  Interruption::NoteWork(end);
  const JsonView value(rest_.substr(0, end));
  rest_.remove_prefix(std::min(end + 1, rest_.size()));
  return value;
}

JsonbObjectWriter::JsonbObjectWriter(std::string& out) : out_(out) { out_.push_back('{'); }

void JsonbObjectWriter::Key(std::string_view key) {
  if (members_.empty()) {
    members_.reserve(8);
  } else {
    members_.back().end = out_.size();
    out_ += ", ";
  }
  members_.push_back({static_cast<uint32_t>(keys_.size()), static_cast<uint32_t>(key.size()), out_.size(), 0});
  keys_ += key;
  AppendJsonString(key, out_);
  out_ += ": ";
}

void JsonbObjectWriter::Finish() {
  const auto rank = [&](const Member& member) { return std::pair(member.key_size, KeyOf(member)); };
  if (std::ranges::adjacent_find(members_, std::greater_equal(), rank) != members_.end()) {
    members_.back().end = out_.size();
    const size_t start = members_.front().begin;
    const std::string unsorted = out_.substr(start);
    out_.resize(start);
    std::ranges::sort(members_, {}, [&](const Member& member) { return std::pair(rank(member), member.begin); });
    for (auto member = members_.begin(); member != members_.end(); ++member) {
      if (member + 1 != members_.end() && KeyOf(member[0]) == KeyOf(member[1])) continue;
      if (out_.size() > start) out_ += ", ";
      out_.append(unsorted, member->begin - start, member->end - member->begin);
    }
  }
  out_.push_back('}');
}

}  // namespace viewkeeper
