#include "views/expr/functions/strings.h"

#include <algorithm>
#include <cstring>

#include "views/base/interruption.h"
#include "views/expr/casts.h"
#include "views/expr/function_table.h"
#include "views/value/growth.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

Text SkipCharacters(Text text, int64_t count) { return text.substr(FirstCharacters(text, count).size()); }

// Takes linear time, where Text::find may take the product of the lengths.
size_t Find(Text text, Text wanted) {
  if (wanted.empty()) return 0;
  if (text.size() < wanted.size()) return Text::npos;
  const void* found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? Text::npos : static_cast<const char*>(found) - text.data();
}

bool IsAmong(Text character, Text characters) {
  Interruption::NoteWork(characters.size());
  return characters.find(character) != Text::npos;
}

Value Join(Text left, Text right, const Call& call) {
  CheckValueSize(left.size() + right.size());
  char* bytes = call.arena().Allocate(left.size() + right.size());
  right.copy(bytes + left.copy(bytes, left.size()), right.size());
  return Value::Bytes({bytes, left.size() + right.size()});
}

std::string JoinAsText(const Call& call) {
  std::string text;
  for (size_t i = 0; i < call.size(); ++i) AppendAsText(call.type(i), call.args[i], call.context.conventions, text);
  return text;
}

std::string Concatenate(Text separator, size_t first, const Call& call) {
  std::string text;
  Text pending;
  for (size_t i = first; i < call.size(); ++i) {
    if (call.args[i].is_null()) continue;
    AppendText(call.type(i), call.args[i], call.context.conventions, text.append(std::exchange(pending, separator)));
    CheckGrowth(text.size());
  }
  return text;
}

Text Substring(Text text, int64_t start, int64_t count) {
  if (count < 0) Throw("22011", "negative substring length not allowed");
  return SkipCharacters(FirstCharacters(text, start + count - 1), start - 1);
}

std::string Overlay(Text text, Text inserted, int64_t start, int64_t count) {
  if (start <= 0) Throw("22011", "negative substring length not allowed");
  if (start + count > INT32_MAX) Throw(sqlstate::kOutOfRange, "integer out of range");
  return std::string(FirstCharacters(text, start - 1)).append(inserted).append(SkipCharacters(text, start + count - 1));
}

Text TrimLeft(Text text, Text characters) {
  while (!text.empty() && IsAmong(FirstCharacters(text, 1), characters)) TakeFirst(text);
  return text;
}

Text TrimRight(Text text, Text characters) {
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && IsContinuation(text[last])) --last;
    if (!IsAmong(text.substr(last), characters)) break;
    text = text.substr(0, last);
  }
  return text;
}

std::string Repeat(Text text, int64_t count) {
  std::string result;
  if (text.empty() || count <= 0) return result;
  CheckGrowth(text.size() * count);
  const size_t size = text.size() * count;
  result.reserve(size);
  for (result = text; result.size() < size;) result.append(result, 0, size - result.size());
  Interruption::NoteWork(size);
  return result;
}

template <bool Left>
std::string Pad(Text text, int64_t length, Text fill) {
  std::string kept(FirstCharacters(text, length));
  const int64_t missing = length - CountCharacters(kept);
  const int64_t period = CountCharacters(fill);
  if (missing <= 0 || period == 0) return kept;
  const std::string padding = Repeat(fill, missing / period).append(FirstCharacters(fill, missing % period));
  return Left ? padding + kept : kept + padding;
}

int64_t Position(Text text, Text wanted) {
  const size_t found = Find(text, wanted);
  return found == Text::npos ? 0 : CountCharacters(text.substr(0, found)) + 1;
}

std::string Replace(Text text, Text from, Text to) {
  std::string result;
  for (size_t found = 0; !from.empty() && (found = Find(text, from)) != Text::npos;) {
    CheckGrowth(result.append(text.substr(0, found)).append(to).size());
    text.remove_prefix(found + from.size());
  }
  return result.append(text);
}

std::string Translate(Text text, Text from, Text to) {
  std::string result;
  while (!text.empty()) {
    const Text character = TakeFirst(text);
    Interruption::NoteWork(from.size());
    const int64_t position = Position(from, character);
    result += position == 0 ? character : Substring(to, position, 1);
  }
  return result;
}

std::string Reverse(Text text) {
  std::string result(text);
  while (!text.empty()) {
    const Text character = TakeFirst(text);
    character.copy(result.data() + text.size(), character.size());
  }
  return result;
}

Text SplitPart(Text text, Text delimiter, int64_t index) {
  if (index == 0) Throw(sqlstate::kBadParameter, "field position must not be zero");
  const std::vector<Value> parts = SplitText(text, Value::Bytes(delimiter), {});
  if (std::abs(index) > std::ssize(parts)) return {};
  return parts[index > 0 ? index - 1 : std::ssize(parts) + index].bytes();
}

std::string Character(int64_t code) {
  if (code < 0) Throw(sqlstate::kBadParameter, "character number must be positive");
  if (code == 0) Throw(sqlstate::kLimitExceeded, "null character not permitted");
  if (code > 0x10ffff) Throw(sqlstate::kLimitExceeded, "requested character too large for encoding: {}", code);
  if (code >= 0xd800 && code <= 0xdfff)
    Throw(sqlstate::kLimitExceeded, "requested character not valid for encoding: {}", code);
  std::string text;
  AppendCharacter(code, text);
  return text;
}

template <LetterCase Wanted>
std::string InCase(Text text, const Call& call) {
  return ChangeCase(text, Wanted, call.collation());
}

void AddJoiningAndCutting(FunctionTable& table) {
  table.Add({
      {"||(text, text) text", KernelOf<Join>},
      {"||(bytea, bytea) bytea", KernelOf<Join>},
      {"||(text, anynonarray) text", KernelOf<JoinAsText>},
      {"||(anynonarray, text) text", KernelOf<JoinAsText>},
      Definition("concat(any...) text", [](const Call& call) { return Concatenate("", 0, call); }).TakingNulls(),
      Definition("concat_ws(text, any...) text",
                 [](Value separator, const Call& call) {
                   return separator.is_null() ? separator
                                              : MakeBytes(Concatenate(separator.bytes(), 1, call), call.arena());
                 })
          .TakingNulls(),
      {"substr substring(text, int4) text", [](Text text, int64_t start) { return SkipCharacters(text, start - 1); }},
      {"substr substring(text, int4, int4) text", KernelOf<Substring>},
      {"left(text, int4) text",
       [](Text text, int64_t n) { return FirstCharacters(text, n < 0 ? CountCharacters(text) + n : n); }},
      {"right(text, int4) text",
       [](Text text, int64_t n) { return SkipCharacters(text, n < 0 ? -n : CountCharacters(text) - n); }},
      {"overlay(text, text, int4) text",
       [](Text text, Text inserted, int64_t start) {
         return Overlay(text, inserted, start, CountCharacters(inserted));
       }},
      {"overlay(text, text, int4, int4) text", KernelOf<Overlay>},
      {"ltrim(text, text= ) text", KernelOf<TrimLeft>},
      {"rtrim(text, text= ) text", KernelOf<TrimRight>},
      {"btrim(text, text= ) text", [](Text text, Text set) { return TrimRight(TrimLeft(text, set), set); }},
      {"lpad(text, int4, text= ) text", KernelOf<Pad<true>>},
      {"rpad(text, int4, text= ) text", KernelOf<Pad<false>>},
      {"repeat(text, int4) text", KernelOf<Repeat>},
      {"split_part(text, text, int4) text", KernelOf<SplitPart>},
  });
}

}  // namespace

std::vector<Value> SplitText(Text text, Value delimiter, Value null_text) {
  std::vector<Value> parts;
  const auto add = [&](Text part) {
    parts.push_back(null_text.IdenticalTo(Value::Bytes(part)) ? Value() : Value::Bytes(part));
    CheckGrowth(parts.size() * sizeof(Value));
  };
  while (delimiter.is_null() && !text.empty()) add(TakeFirst(text));
  if (text.empty()) return parts;
  for (size_t found = 0; !delimiter.bytes().empty() && (found = Find(text, delimiter.bytes())) != Text::npos;) {
    add(text.substr(0, found));
    text.remove_prefix(found + delimiter.bytes().size());
  }
  add(text);
  return parts;
}

void AddTextFunctions(FunctionTable& table) {
  AddJoiningAndCutting(table);
  table.AddFor({"text", "bpchar", "bytea"}, {{"octet_length($) int4", [](Text text) { return std::ssize(text); }}});
  table.AddFor({"text", "bytea"}, {{"bit_length($) int4", [](Text text) { return std::ssize(text) * 8; }}});
  table.Add({
      {"length char_length character_length(text) int4", KernelOf<CountCharacters>},
      Definition("lower(text) text", KernelOf<InCase<LetterCase::kLower>>).Collating(),
      Definition("upper(text) text", KernelOf<InCase<LetterCase::kUpper>>).Collating(),
      Definition("initcap(text) text", KernelOf<InCase<LetterCase::kTitle>>).Collating(),
      {"strpos position(text, text) int4", KernelOf<Position>},
      {"starts_with ^@(text, text) bool", [](Text text, Text prefix) { return text.starts_with(prefix); }},
      {"replace(text, text, text) text", KernelOf<Replace>},
      {"translate(text, text, text) text", KernelOf<Translate>},
      {"reverse(text) text", KernelOf<Reverse>},
      {"ascii(text) int4", [](Text text) { return text.empty() ? 0 : int64_t{TakeCharacter(text)}; }},
      {"chr(int4) text", KernelOf<Character>},
      {"to_hex(int4) text", [](int64_t number) { return fmt::format("{:x}", static_cast<uint32_t>(number)); }},
      {"to_hex(int8) text", [](int64_t number) { return fmt::format("{:x}", static_cast<uint64_t>(number)); }},
      // The citext extension makes these ignore case.
      {"strpos(citext, citext) int4"},
      {"replace(citext, citext, citext) text"},
      {"split_part(citext, citext, int4) text"},
      {"translate(citext, citext, text) text"},
  });
}

}  // namespace viewkeeper
