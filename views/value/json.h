#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace viewkeeper {

// json is held as it was written. jsonb is held as PostgreSQL prints it: `{"b": 1.50, "aa": [true, null]}`, with keys
// unique and ordered by length and then bytes, numbers as numerics, and no needless escapes. So one reader serves both,
// documents are built by joining their parts, and output is a copy.

inline constexpr int kJsonDepthMax = 1000;

// Throws for a `depth` past the limit.
void CheckJsonDepth(int depth);
// Throws unless `text` is JSON.
void CheckJson(std::string_view text);
// Appends the jsonb form of `text`, or throws.
void AppendJsonb(std::string_view text, std::string& out);

// In jsonb's sort order.
enum class JsonKind : uint8_t { kNull, kString, kNumber, kBoolean, kArray, kObject };

// One value within valid JSON text.
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(std::string_view text);

  std::string_view text() const { return text_; }
  JsonKind kind() const;
  bool is_container() const { return kind() >= JsonKind::kArray; }
  // A string's characters. They lie in the text, or in `buffer` if it has escapes.
  std::string_view Unquote(std::string& buffer) const;
  int64_t CountChildren() const;

 private:
  std::string_view text_ = "null";
};

// for (JsonChildren child(container); child.Next();) visits an array's elements or an object's members.
class JsonChildren {
 public:
  explicit JsonChildren(JsonView container);

  bool Next();
  JsonView quoted_key() const { return key_; }
  std::string_view key() { return key_.Unquote(key_buffer_); }  // Valid until Next().
  JsonView value() const { return value_; }

 private:
  JsonView TakeValue();

  std::string_view rest_;
  bool is_object_;
  JsonView key_;
  JsonView value_;
  std::string key_buffer_;
};

// Writes a jsonb object at the end of `out`. Members may come in any order, and the last of a key wins.
class JsonbObjectWriter {
 public:
  explicit JsonbObjectWriter(std::string& out);

  // The caller then appends the member's value to `out`.
  void Key(std::string_view key);
  void Finish();

 private:
  struct Member {
    uint32_t key_begin;  // In `keys_`.
    uint32_t key_size;
    size_t begin;  // In `out_`.
    size_t end;
  };

  std::string_view KeyOf(const Member& member) const { return {keys_.data() + member.key_begin, member.key_size}; }

  std::string& out_;
  std::string keys_;
  std::vector<Member> members_;
};

}  // namespace viewkeeper
