#include <algorithm>
#include <charconv>

#include "views/expr/casts.h"
#include "views/expr/function_table.h"
#include "views/value/growth.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

// Those of PostgreSQL's key words that cannot stand everywhere as a name.
constexpr Text kKeyWords =
    " all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case"
    " cast char character check coalesce collate collation column concurrently constraint create cross current_catalog"
    " current_date current_role current_schema current_time current_timestamp current_user dec decimal default"
    " deferrable desc distinct do else end except exists extract false fetch float for foreign freeze from full grant"
    " greatest group grouping having ilike in initially inner inout int integer intersect interval into is isnull join"
    " lateral leading least left like limit localtime localtimestamp national natural nchar none normalize not notnull"
    " null nullif numeric offset on only or order out outer overlaps overlay placing position precision primary real"
    " references returning right row select session_user setof similar smallint some substring symmetric table"
    " tablesample then time timestamp to trailing treat trim true union unique user using values varchar variadic"
    " verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse"
    " xmlpi xmlroot xmlserialize xmltable ";

std::string Quote(Text text, char quote, Text doubled) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(doubled.find(c) != Text::npos ? 2 : 1, c);
  return quoted + quote;
}

std::string QuoteName(Text name) {
  const bool plain = !name.empty() && !IsDigit(name.front()) &&
                     name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == Text::npos &&
                     kKeyWords.find(fmt::format(" {} ", name)) == Text::npos;
  return plain ? std::string(name) : Quote(name, '"', "\"");
}

std::string QuoteLiteral(Text text) { return (text.find('\\') != Text::npos ? "E" : "") + Quote(text, '\'', "'\\"); }

std::string QuoteValue(Value value, const Call& call) {
  if (value.is_null()) return "NULL";
  std::string text;
  AppendAsText(call.type(0), value, call.context.conventions, text);
  return QuoteLiteral(text);
}

// %[position$][-][width or *[position$]]type
class Formatter {
 public:
  explicit Formatter(const Call& call) : call_(call), rest_(call.args[0].bytes()) {}

  std::string Run() {
    std::string out;
    for (size_t percent = 0; (percent = rest_.find('%')) != Text::npos;) {
      out += rest_.substr(0, percent);
      rest_.remove_prefix(percent + 1);
      CheckGrowth(out.append(Consume(rest_, "%") ? "%" : ReadSpecifier()).size());
    }
    return out.append(rest_);
  }

 private:
  std::optional<int32_t> ReadNumber() {
    if (rest_.empty() || !IsDigit(rest_.front())) return std::nullopt;
    int32_t number = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error != std::errc()) Throw(sqlstate::kOutOfRange, "number is out of range");
    rest_.remove_prefix(end - rest_.begin());
    return number;
  }

  std::optional<int32_t> ReadPosition() {
    const Text start = rest_;
    const std::optional<int32_t> position = ReadNumber();
    if (!position || !Consume(rest_, "$")) {
      rest_ = start;
      return std::nullopt;
    }
    if (position == 0) Throw(sqlstate::kBadParameter, "format specifies argument 0, but arguments are numbered from 1");
    return position;
  }

  // The text of the argument at `position`, or of the next one. Empty for NULL.
  std::optional<std::string> TakeArgument(std::optional<int32_t> position) {
    const size_t arg = position ? *position : next_;
    next_ = arg + 1;
    if (arg >= call_.size()) Throw(sqlstate::kBadParameter, "too few arguments for format()");
    if (call_.args[arg].is_null()) return std::nullopt;
    std::string text;
    AppendText(call_.type(arg), call_.args[arg], call_.context.conventions, text);
    return text;
  }

  std::string ReadSpecifier() {
    const std::optional<int32_t> position = ReadPosition();
    bool left = false;
    while (Consume(rest_, "-")) left = true;
    const bool indirect = Consume(rest_, "*");
    const std::optional<int32_t> number = indirect ? ReadPosition() : ReadNumber();
    if (rest_.empty()) Throw(sqlstate::kBadParameter, "unterminated format() type specifier");
    const Text type = FirstCharacters(rest_, 1);
    rest_.remove_prefix(type.size());
    if (type != "s" && type != "I" && type != "L")
      Throw(sqlstate::kBadParameter, "unrecognized format() type specifier \"{}\"", type);
    const int64_t width = indirect ? ParseText(Type::Of(TypeId::kInt4), TakeArgument(number).value_or("0"),
                                               call_.context.conventions, call_.arena())
                                         .as_int()
                                   : number.value_or(0);
    const std::optional<std::string> value = TakeArgument(position);
    if (!value && type == "I") Throw(sqlstate::kNullNotAllowed, "null values cannot be formatted as an SQL identifier");
    std::string text = type == "s"   ? value.value_or("")
                       : !value      ? "NULL"
                       : type == "I" ? QuoteName(*value)
                                     : QuoteLiteral(*value);
    const int64_t padding = std::max<int64_t>(std::abs(width) - CountCharacters(text), 0);
    CheckGrowth(padding);
    return text.insert(left || width < 0 ? text.size() : 0, padding, ' ');
  }

  const Call& call_;
  Text rest_;
  size_t next_ = 1;
};

Value Format(Value format, const Call& call) {
  return format.is_null() ? format : MakeBytes(Formatter(call).Run(), call.arena());
}

}  // namespace

void AddFormatFunctions(FunctionTable& table) {
  table.AddFor({"text", "anyelement"}, {{"quote_literal($) text", KernelOf<QuoteValue>},
                                        Definition("quote_nullable($) text", KernelOf<QuoteValue>).TakingNulls()});
  table.Add({
      {"quote_ident(text) text", KernelOf<QuoteName>},
      {"format(text) text", KernelOf<Format>},
      Definition("format(text, any...) text", KernelOf<Format>).TakingNulls(),
  });
}

}  // namespace viewkeeper
