#include "service/cdc/json_document.h"

#include <simdjson.h>

#include <algorithm>

#include "service/cdc/digits.h"
#include "views/base/error.h"
#include "views/value/json_form.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

namespace ondemand = simdjson::ondemand;
using Kind = JsonNode::Kind;

constexpr size_t kUsualBytesMax = size_t{256} << 10;  // Room for anything larger is given back afterwards.
constexpr int64_t kExcerptCharacters = 40;

[[noreturn]] void ThrowMalformed(std::string_view cause) {
  Throw(sqlstate::kBadData, "the JSON is malformed: {}", cause);
}

[[noreturn]] void ThrowFault(simdjson::error_code code) {
  switch (code) {
    case simdjson::UTF8_ERROR:
      ThrowMalformed("it is not UTF-8");
    case simdjson::UNCLOSED_STRING:
      ThrowMalformed("a string is not closed");
    case simdjson::UNESCAPED_CHARS:
    case simdjson::STRING_ERROR:
      ThrowMalformed("a string has a control character or a bad escape");
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      ThrowMalformed("it is cut short, or text follows its end");
    case simdjson::TAPE_ERROR:
      ThrowMalformed("a comma, colon, quote or bracket is missing or misplaced");
    case simdjson::EMPTY:
    case simdjson::INCORRECT_TYPE:
      Throw(sqlstate::kBadData, "expected a JSON object");
    default:
      ThrowMalformed(simdjson::error_message(code));
  }
}

void Check(simdjson::error_code code) {
  if (code != simdjson::SUCCESS) [[unlikely]]
    ThrowFault(code);
}

// `token` lies in the padded buffer.
Kind CheckNumber(std::string_view token) {
  const auto digits = [](const char* start) {
    const char* end = SkipDigits(start);
    if (end == start) ThrowMalformed("a value is missing or misspelt");
    return end;
  };
  const char* next = token.data() + (token[0] == '-' ? 1 : 0);
  next = *next == '0' ? next + 1 : digits(next);
  if (next == token.end()) return Kind::kInteger;
  if (*next == '.') next = digits(next + 1);
  if (*next == 'e' || *next == 'E') next = digits(next + (next[1] == '+' || next[1] == '-' ? 2 : 1));
  if (next != token.end()) ThrowMalformed("a number is misspelt");
  return Kind::kFraction;
}

}  // namespace

// On-Demand does not check what it skips, and misreads some numbers. So every value is visited, and scalars are
// checked here from their raw tokens.
class JsonDocument::Parser {
 public:
  explicit Parser(size_t capacity)
      : capacity_(capacity),
        buffer_(std::make_unique_for_overwrite<char[]>(capacity + simdjson::SIMDJSON_PADDING)),
        nodes_max_(std::min(capacity + 1, kRecordValuesMax)),
        nodes_(std::make_unique_for_overwrite<JsonNode[]>(nodes_max_)) {
    Check(parser_.allocate(capacity));
  }

  size_t capacity() const { return capacity_; }
  std::string_view text() const { return {buffer_.get(), end_}; }

  const JsonNode& Parse(bool add_brace, std::string_view text) {
    buffer_[0] = '{';
    char* end = std::copy(text.begin(), text.end(), buffer_.get() + (add_brace ? 1 : 0));
    std::fill_n(end, simdjson::SIMDJSON_PADDING, '\0');
    end_ = end;
    FindEscape(buffer_.get());
    next_node_ = nodes_.get();

    ondemand::document document;
    Check(parser_.iterate(buffer_.get(), this->text().size(), capacity_ + simdjson::SIMDJSON_PADDING).get(document));
    ondemand::object object;
    Check(document.get_object().get(object));
    JsonNode& root = AddNode({});
    ReadObject(object, root, 1);
    if (document.current_location().error() == simdjson::SUCCESS) ThrowMalformed("text follows its end");
    return root;
  }

 private:
  void FindEscape(const char* from) {
    const void* found = std::memchr(from, '\\', static_cast<size_t>(end_ - from));
    next_escape_ = found != nullptr ? static_cast<const char*>(found) : end_;
  }

  JsonNode& AddNode(std::string_view name) {
    if (next_node_ == nodes_.get() + nodes_max_) [[unlikely]]
      Throw(sqlstate::kLimitExceeded, "the JSON has more than the limit of {} values", kRecordValuesMax);
    next_node_->name_ = name.data();
    next_node_->name_size_ = static_cast<uint32_t>(name.size());
    return *next_node_++;
  }

  static void Fill(JsonNode& node, Kind kind, std::string_view text, ptrdiff_t descendants = 0) {
    node.text_ = text.data();
    node.text_size_ = static_cast<uint32_t>(text.size());
    node.descendants_ = static_cast<uint32_t>(descendants);
    node.kind_ = kind;
  }

  void ReadObject(ondemand::object object, JsonNode& node, int depth) {
    for (auto member : object) {
      Check(member.error());
      ondemand::field& field = member.value_unsafe();
      const std::string_view token = field.value().raw_json_token();
      const char* quote = token.data() - 2;
      while (*quote != '"') --quote;
      std::string_view name(field.key().raw(), quote);
      if (next_escape_ < quote) [[unlikely]] {
        Check(field.unescaped_key().get(name));
        FindEscape(quote);
      }
      ReadValue(field.value(), token, AddNode(name), depth);
    }
    Fill(node, Kind::kObject, "{", next_node_ - &node - 1);
  }

  void ReadArray(ondemand::array array, JsonNode& node, int depth) {
    for (auto element : array) {
      Check(element.error());
      ondemand::value& value = element.value_unsafe();
      ReadValue(value, value.raw_json_token(), AddNode({}), depth);
    }
    Fill(node, Kind::kArray, "[", next_node_ - &node - 1);
  }

  // `token` runs up to the next one, and is empty at the end of the text.
  [[gnu::always_inline]] void ReadValue(ondemand::value& value, std::string_view token, JsonNode& node, int depth) {
    const char first = *token.data();
    if (first == '{' || first == '[') return ReadContainer(value, first, node, depth + 1);
    if (token.empty()) ThrowFault(simdjson::INCOMPLETE_ARRAY_OR_OBJECT);
    while (IsSpace(token.back()) && token.back() != '\v' && token.back() != '\f') token.remove_suffix(1);
    if (first == '"') {
      std::string_view text(token.data() + 1, token.size() - 2);
      if (next_escape_ < token.end()) {
        Check(value.get_string().get(text));
        FindEscape(token.end());
      } else {
        Check(value.get_raw_json_string().error());  // A string that is merely skipped may be taken for a name.
      }
      Fill(node, Kind::kString, text);
    } else if (first <= '9') {
      Fill(node, CheckNumber(token), token);
    } else if (token == "null") {
      Fill(node, Kind::kNull, token);
    } else if (token == "true" || token == "false") {
      Fill(node, Kind::kBool, token);
    } else {
      ThrowMalformed("a value is missing or misspelt");
    }
  }

  void ReadContainer(ondemand::value value, char bracket, JsonNode& node, int depth) {
    if (depth > kRecordDepthMax) {
      Throw(sqlstate::kLimitExceeded, "the JSON is nested deeper than the limit of {} levels", kRecordDepthMax);
    }
    if (bracket == '{') {
      ondemand::object object;
      Check(value.get_object().get(object));
      ReadObject(object, node, depth);
    } else {
      ondemand::array array;
      Check(value.get_array().get(array));
      ReadArray(array, node, depth);
    }
  }

  ondemand::parser parser_;
  size_t capacity_;
  std::unique_ptr<char[]> buffer_;  // The text with the padding that simdjson reads into.
  const char* end_ = nullptr;
  const char* next_escape_ = nullptr;  // Strings before it are used where they lie.
  size_t nodes_max_;
  std::unique_ptr<JsonNode[]> nodes_;  // Room for the worst case. Pages that are not touched cost nothing.
  JsonNode* next_node_ = nullptr;
};

JsonDocument::JsonDocument() = default;
JsonDocument::~JsonDocument() = default;

const JsonNode& JsonDocument::Parse(std::string_view text) { return Parse(false, text); }
const JsonNode& JsonDocument::ParseRest(std::string_view text) { return Parse(true, text); }

const JsonNode& JsonDocument::Parse(bool add_brace, std::string_view text) {
  const size_t capacity = std::max(text.size() + 1, kUsualBytesMax);
  if (!parser_ || parser_->capacity() != capacity) {
    parser_.reset();
    parser_ = std::make_unique<Parser>(capacity);
  }
  return parser_->Parse(add_brace, text);
}

std::optional<size_t> JsonDocument::OffsetOf(const JsonNode& member) const {
  const std::string_view text = parser_->text();
  if (std::less()(member.name_, text.begin()) || !std::less()(member.name_, text.end())) return std::nullopt;
  return member.name_ - 1 - text.data();
}

std::optional<int64_t> JsonNode::integer() const {
  if (kind_ != Kind::kInteger) return std::nullopt;
  const bool negative = text_[0] == '-';
  const std::optional<uint64_t> magnitude = ParseDigits(text().substr(negative ? 1 : 0));
  if (!magnitude || *magnitude > uint64_t{INT64_MAX} + (negative ? 1 : 0)) return std::nullopt;
  return static_cast<int64_t>(negative ? 0 - *magnitude : *magnitude);
}

size_t JsonNode::size() const {
  size_t count = 0;
  for (Iterator child = begin(); child != end(); ++child) ++count;
  return count;
}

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
  const std::string_view start = FirstCharacters(text(), kExcerptCharacters);
  std::string excerpt;
  is_string() ? AppendJsonString(start, excerpt) : void(excerpt = start);
  return start.size() < text().size() ? excerpt + "..." : excerpt;
}

}  // namespace viewkeeper
