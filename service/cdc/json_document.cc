#include "service/cdc/json_document.h"

#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "service/cdc/json_layout.h"
#include "service/cdc/json_token.h"
#include "views/base/error.h"

namespace viewkeeper {
namespace {

namespace ondemand = simdjson::ondemand;
using Kind = JsonNode::Kind;

constexpr size_t kUsualBytesMax = size_t{256} << 10;  // Room for anything larger is given back afterwards.
constexpr size_t kPaddingBytes = simdjson::SIMDJSON_PADDING;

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

bool IsJsonSpace(char c) { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); }

void Check(simdjson::error_code code) {
  if (code != simdjson::SUCCESS) [[unlikely]]
    ThrowFault(code);
}

}  // namespace

// On-Demand does not check what it skips, and misreads some numbers. So every value is visited, and scalars are
// checked here from their raw tokens.
class JsonDocument::Parser {
 public:
  explicit Parser(size_t capacity)
      : capacity_(capacity),
        buffer_(std::make_unique_for_overwrite<char[]>(capacity + kPaddingBytes)),
        nodes_max_(std::min(capacity + 1, kRecordValuesMax)),
        nodes_(std::make_unique_for_overwrite<JsonNode[]>(nodes_max_)) {
    Check(parser_.allocate(capacity));
  }

  size_t capacity() const { return capacity_; }
  std::string_view text() const { return {buffer_.get(), end_}; }

  void Load(bool add_brace, std::string_view text) {
    buffer_[0] = '{';
    char* end = std::copy(text.begin(), text.end(), buffer_.get() + (add_brace ? 1 : 0));
    std::fill_n(end, kPaddingBytes, '\0');
    end_ = end;
  }

  const JsonNode& Parse() {
    FindEscape(buffer_.get());
    next_node_ = nodes_.get();
    closed_ = next_node_ + nodes_max_;

    ondemand::document document;
    Check(parser_.iterate(buffer_.get(), text().size(), capacity_ + kPaddingBytes).get(document));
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
    if (next_node_ == closed_) [[unlikely]]
      Throw(sqlstate::kLimitExceeded, "the JSON has more than the limit of {} values", kRecordValuesMax);
    *next_node_ = JsonNode::Null().Named(name);
    return *next_node_++;
  }

  // Moves the children, which lie just after `node`, to their place.
  std::span<const JsonNode> Close(JsonNode& node) {
    JsonNode* const end = closed_;
    closed_ = std::move_backward(&node + 1, next_node_, closed_);
    next_node_ = &node + 1;
    return {closed_, end};
  }

  void ReadObject(ondemand::object object, JsonNode& node, int depth) {
    uint64_t layout = 0;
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
      layout = ExtendLayout(layout, name);
      ReadValue(field.value(), token, AddNode(name), depth);
    }
    node = JsonNode::Object(Close(node), layout).Named(node.name());
  }

  void ReadArray(ondemand::array array, JsonNode& node, int depth) {
    for (auto element : array) {
      Check(element.error());
      ondemand::value& value = element.value_unsafe();
      ReadValue(value, value.raw_json_token(), AddNode({}), depth);
    }
    node = JsonNode::Array(Close(node)).Named(node.name());
  }

  // `token` runs up to the next one, and is empty at the end of the text.
  [[gnu::always_inline]] void ReadValue(ondemand::value& value, std::string_view token, JsonNode& node, int depth) {
    const char first = *token.data();
    if (first == '{' || first == '[') return ReadContainer(value, first, node, depth + 1);
    if (token.empty()) ThrowFault(simdjson::INCOMPLETE_ARRAY_OR_OBJECT);
    while (IsJsonSpace(token.back())) token.remove_suffix(1);
    if (first == '"') {
      std::string_view text(token.data() + 1, token.size() - 2);
      if (next_escape_ < token.end()) {
        Check(value.get_string().get(text));
        FindEscape(token.end());
      } else {
        Check(value.get_raw_json_string().error());  // A string that is merely skipped may be taken for a name.
      }
      node.Refill(Kind::kString, text);
    } else if (ScanUnquoted(token.data(), node) != token.end()) {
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
  JsonNode* next_node_ = nullptr;      // Below it lie the open containers, each followed by its children so far.
  JsonNode* closed_ = nullptr;         // From it on lie the children of closed ones.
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
  parser_->Load(add_brace, text);
  return parser_->Parse();
}

std::optional<size_t> JsonDocument::OffsetOf(const JsonNode& member) const {
  const std::string_view text = parser_->text();
  const char* name = member.name().data();
  if (std::less()(name, text.begin()) || !std::less()(name, text.end())) return std::nullopt;
  return name - 1 - text.data();
}

}  // namespace viewkeeper
