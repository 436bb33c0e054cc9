#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace viewkeeper {

inline constexpr int kRecordDepthMax = 32;
inline constexpr size_t kRecordValuesMax = size_t{1} << 20;

// One value of a parsed document. An object or an array is followed in memory by all that it holds.
class JsonNode {
 public:
  enum class Kind : uint8_t { kNull, kBool, kInteger, kFraction, kString, kArray, kObject };

  class Iterator {
   public:
    explicit Iterator(const JsonNode* node) : node_(node) {}
    const JsonNode& operator*() const { return *node_; }
    void operator++() { node_ += 1 + node_->descendants_; }
    friend bool operator==(Iterator, Iterator) = default;

   private:
    const JsonNode* node_;
  };

  JsonNode() = default;
  // A copy would be cut off from its children.
  JsonNode(const JsonNode&) = delete;
  JsonNode& operator=(const JsonNode&) = delete;

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_array() const { return kind_ == Kind::kArray; }
  bool is_object() const { return kind_ == Kind::kObject; }

  // Unescaped. Requires: this is a member of an object.
  std::string_view name() const { return {name_, name_size_}; }
  // A string unescaped, another scalar as it was written, or the opening bracket.
  std::string_view text() const { return {text_, text_size_}; }
  // Absent for anything but a whole number that fits.
  std::optional<int64_t> integer() const;

  // The members or elements.
  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + 1 + descendants_); }
  size_t size() const;
  // Null if this is no object or has no such member.
  const JsonNode* Find(std::string_view name) const;
  // The text of the member, or "" if there is none.
  std::string_view TextOf(std::string_view name) const;

  // The first few characters, on one line, for an error message.
  std::string Excerpt() const;

 private:
  friend class JsonDocument;

  const char* name_;
  const char* text_;
  uint32_t name_size_;
  uint32_t text_size_;
  uint32_t descendants_;
  Kind kind_;
};

// Checks every byte of a JSON object and indexes its values, converting none. Steady use allocates nothing.
class JsonDocument {
 public:
  JsonDocument();
  ~JsonDocument();

  // The nodes are valid until the next call. Throws a Failure if `text` is not one object within the limits.
  const JsonNode& Parse(std::string_view text);
  // The same for an object whose opening brace, and any number of members, have been cut off.
  const JsonNode& ParseRest(std::string_view text);

  // Where `member` starts in the text given to Parse(). Absent if its name has escapes.
  std::optional<size_t> OffsetOf(const JsonNode& member) const;

 private:
  class Parser;
  const JsonNode& Parse(bool add_brace, std::string_view text);

  std::unique_ptr<Parser> parser_;
};

}  // namespace viewkeeper
