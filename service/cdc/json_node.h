#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "service/cdc/digits.h"

namespace viewkeeper {

inline constexpr int kRecordDepthMax = 32;
inline constexpr size_t kRecordValuesMax = size_t{1} << 20;

// One value of a record. Avro is read into the same nodes as JSON, so all that follows is written once. A node owns
// nothing.
class JsonNode {
 public:
  enum class Kind : uint8_t {
    kNull,
    kBool,
    kInteger,  // These two are held as they were written.
    kFraction,
    kString,
    kArray,
    kObject,
    kLong,  // These three come only from a binary format.
    kDouble,
    kBytes,
  };

  // Uninitialised, so that room for many costs nothing.
  JsonNode() = default;

  // Requires: a kString is UTF-8, and a kBool is "true" or "false".
  static JsonNode Scalar(Kind kind, std::string_view text) { return {kind, text.data(), text.size(), 0, 0}; }
  static JsonNode Null() { return Scalar(Kind::kNull, "null"); }
  static JsonNode Long(int64_t number) { return {Kind::kLong, "", 0, 0, static_cast<uint64_t>(number)}; }
  static JsonNode Double(double number) { return {Kind::kDouble, "", 0, 0, std::bit_cast<uint64_t>(number)}; }
  static JsonNode Array(std::span<const JsonNode> elements) {
    return {Kind::kArray, elements.data(), 0, elements.size(), 0};
  }
  static JsonNode Object(std::span<const JsonNode> members, uint64_t layout = 0) {
    return {Kind::kObject, members.data(), 0, members.size(), layout};
  }
  JsonNode Named(std::string_view name) const {
    JsonNode named = *this;
    named.set_name(name);
    return named;
  }
  void set_name(std::string_view name) {
    name_ = name.data();
    name_size_ = static_cast<uint32_t>(name.size());
  }
  // Keeps the name. Requires: this is a Scalar().
  void Refill(Kind kind, std::string_view text) {
    data_ = text.data();
    text_size_ = static_cast<uint32_t>(text.size());
    kind_ = kind;
  }

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_array() const { return kind_ == Kind::kArray; }
  bool is_object() const { return kind_ == Kind::kObject; }
  bool is_container() const { return is_array() || is_object(); }

  // Unescaped. Empty unless this is a member of an object.
  std::string_view name() const { return {name_, name_size_}; }
  // A string unescaped, bytes, or another scalar as JSON wrote it. Otherwise empty.
  std::string_view text() const { return {static_cast<const char*>(data_), text_size_}; }
  // Absent for anything but a whole number that fits.
  std::optional<int64_t> integer() const {
    if (kind_ == Kind::kLong) return static_cast<int64_t>(word_);
    if (kind_ != Kind::kInteger) return std::nullopt;
    const bool negative = text()[0] == '-';
    const std::optional<uint64_t> magnitude = ParseDigits(negative ? text().substr(1) : text());
    if (!magnitude || *magnitude > uint64_t{INT64_MAX} + (negative ? 1 : 0)) return std::nullopt;
    return static_cast<int64_t>(negative ? 0 - *magnitude : *magnitude);
  }
  double binary_double() const { return std::bit_cast<double>(word_); }  // Requires: kDouble.

  // The members or elements.
  const JsonNode* begin() const { return static_cast<const JsonNode*>(data_); }
  const JsonNode* end() const { return begin() + count_; }
  size_t size() const { return count_; }
  // Objects with one layout have the same names in the same order. 0 if it is not known. Requires: is_object().
  uint64_t layout() const { return word_; }
  // Null if this is no object or has no such member.
  const JsonNode* Find(std::string_view name) const;
  // The text of the member, or "" if there is none.
  std::string_view TextOf(std::string_view name) const;

  // The first few characters, on one line, for an error message.
  std::string Excerpt() const;
  // Bytes become base64, and a number that JSON lacks a string, as Kafka Connect writes them.
  void AppendJson(std::string& out) const;

 private:
  JsonNode(Kind kind, const void* data, size_t text_size, size_t count, uint64_t word)
      : name_(""),
        data_(data),
        word_(word),
        name_size_(0),
        text_size_(static_cast<uint32_t>(text_size)),
        count_(static_cast<uint32_t>(count)),
        kind_(kind) {}

  const char* name_;
  const void* data_;
  uint64_t word_;
  uint32_t name_size_;
  uint32_t text_size_;
  uint32_t count_;
  Kind kind_;
};

}  // namespace viewkeeper
