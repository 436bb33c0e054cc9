#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "views/base/error.h"

namespace viewkeeper {

// Appends JSON to a string, and puts in the commas.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);
  JsonWriter& Key(std::string_view name);
  JsonWriter& String(std::string_view text);  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& Null() { return Token("null"); }
  // A number or a truth value.
  template <typename T>
  JsonWriter& Scalar(T value) {
    return Token(fmt::format("{}", value));
  }
  // {"code": SQLSTATE, "cause": ..., "hint": ..., "place": ...}, with null for what is absent.
  JsonWriter& Fault(const std::optional<Error>& error);

 private:
  JsonWriter& Token(std::string_view token);

  std::string& out_;
  bool needs_comma_ = false;
};

std::string WithValidUtf8(std::string_view text);

}  // namespace viewkeeper
