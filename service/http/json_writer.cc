#include "service/http/json_writer.h"

#include <unicode/unistr.h>

#include "views/value/json_form.h"

namespace viewkeeper {

JsonWriter& JsonWriter::Open(char bracket) {
  Token({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  needs_comma_ = false;
  return Token({&bracket, 1});
}

JsonWriter& JsonWriter::Key(std::string_view name) {
  String(name);
  out_.push_back(':');
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::String(std::string_view text) {
  Token("");
  AppendJsonString(WithValidUtf8(text), out_);
  return *this;
}

JsonWriter& JsonWriter::Fault(const std::optional<Error>& error) {
  if (!error) return Null();
  Open('{').Key("code").String(error->sqlstate).Key("cause").String(error->message);
  error->hint.empty() ? Key("hint").Null() : Key("hint").String(error->hint);
  error->place.empty() ? Key("place").Null() : Key("place").String(error->place);
  return Close('}');
}

JsonWriter& JsonWriter::Token(std::string_view token) {
  if (std::exchange(needs_comma_, true)) out_.push_back(',');
  out_.append(token);
  return *this;
}

std::string WithValidUtf8(std::string_view text) {
  std::string valid;
  return icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())}).toUTF8String(valid);
}

}  // namespace viewkeeper
