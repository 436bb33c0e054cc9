#include "views/expr/functions/json_path_walk.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <array>
#include <span>

#include "views/expr/functions/json_readers.h"
#include "views/expr/functions/regex.h"
#include "views/value/float.h"
#include "views/value/growth.h"
#include "views/value/numeric.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using enum JsonStep::Kind;
using Steps = std::span<const JsonStep>;
using Items = std::vector<JsonView>;
using JsonSink = absl::FunctionRef<bool(JsonView)>;  // Returns whether it wants more.
using Truth = std::optional<bool>;                   // Empty for unknown.

// Filters within filters multiply the work, and one document must not stall every view.
constexpr int64_t kVisitsMax = 10'000'000;

constexpr std::string_view kBadSubscript = "22033";
constexpr std::string_view kNotNumeric = "22036";
constexpr std::string_view kNotAnArray = "22039";

// Indexed by JsonKind.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {R"("null")", R"("string")", R"("number")", R"("boolean")", R"("array")", R"("object")"});

// Returns false if `body` raised a data exception.
bool Quietly(absl::FunctionRef<void()> body) {
  const Status status = Catch(body);
  if (!status.ok() && !status.error().sqlstate.starts_with("22")) Throw(status.error());
  return status.ok();
}

void Run(bool silent, absl::FunctionRef<void()> body) {
  if (silent) {
    Quietly(body);
  } else {
    body();
  }
}

void Keep(JsonView item, Items& items) {
  CheckGrowth((items.size() + 1) * sizeof(item));
  items.push_back(item);
}

Items Children(JsonView container) {
  Items items;
  for (JsonChildren child(container); child.Next();) items.push_back(child.value());
  return items;
}

bool TakesArraysApart(JsonStep::Kind kind) {
  return kind == kMember || kind == kMembers || kind == kFilter || (kind >= kDouble && kind <= kCeiling);
}

class Walker {
 public:
  explicit Walker(const JsonPathQuery& query)
      : lax_(query.path.lax),
        root_(query.target),
        variables_(query.variables),
        context_(query.context),
        arena_(context_.arena) {
    if (variables_.kind() != JsonKind::kObject) Throw(sqlstate::kBadParameter, "\"vars\" argument is not an object");
  }

  // What @ and `last` stand for.
  struct Place {
    JsonView current;
    int64_t last = 0;
  };

  // Returns false once the sink has had enough.
  bool Walk(Steps steps, JsonView item, const Place& place, JsonSink sink) {
    if (steps.empty()) return sink(item);
    const auto next = [&](JsonView found) { return Walk(steps.subspan(1), found, place, sink); };
    const auto apply = [&](JsonView target) { return Apply(steps.front(), target, place, next); };
    if (!lax_ || item.kind() != JsonKind::kArray || !TakesArraysApart(steps.front().kind)) return apply(item);
    return std::ranges::all_of(Children(item), apply);
  }

  // Lax mode stops at the first item, and so misses later errors. Nor does it apply a sign that comes last.
  bool Exists(Steps steps, const Place& place) {
    if (!lax_) return !Collect(steps, place, false).empty();
    if (steps.size() == 1 && steps[0].kind == kSign)
      return std::ranges::count(Operand(steps[0].operands[0], place), JsonKind::kNumber, &JsonView::kind) > 0;
    return !Walk(steps, {}, place, [](JsonView) { return false; });
  }

 private:
  void Visit() {
    if (++visits_ > kVisitsMax)
      Throw(sqlstate::kLimitExceeded, "a JSON path exceeds the limit of {} visits to items", kVisitsMax);
  }

  // Lax mode passes over what does not fit the path.
  bool Misfit(std::string_view code, std::string_view accessor, std::string_view wanted) const {
    if (!lax_) Throw(code, "jsonpath {} can only be applied to an {}", accessor, wanted);
    return true;
  }

  bool Apply(const JsonStep& step, JsonView item, const Place& place, JsonSink next) {
    Visit();
    const bool is_array = item.kind() == JsonKind::kArray;
    const bool is_object = item.kind() == JsonKind::kObject;
    switch (step.kind) {
      case kRoot:
        return next(root_);
      case kCurrent:
        return next(place.current);
      case kLast:
        return next(ToJson(Value::Decimal(place.last, 0)));
      case kLiteral:
        return next(Store(step.text));  // The path may leave its cache before the result is read.
      case kVariable:
        if (const auto value = FindMember(variables_, step.text)) return next(*value);
        Throw(sqlstate::kUndefinedObject, "could not find jsonpath variable \"{}\"", step.text);
      case kSign:
        return std::ranges::all_of(Operand(step.operands[0], place), [&](JsonView operand) {
          if (operand.kind() != JsonKind::kNumber)
            Throw("2203B", "operand of unary jsonpath operator {} is not a numeric value", step.text);
          return next(step.text == "+" ? operand : ToJson(NegateNumeric(ToNumber(operand), arena_)));
        });
      case kArithmetic:
        return next(ToJson(Calculate(step, place)));
      case kMember:
        if (!is_object) return Misfit("2203A", "member accessor", "object");
        if (const auto value = FindMember(item, step.text)) return next(*value);
        if (!lax_) Throw("2203A", "JSON object does not contain key \"{}\"", step.text);
        return true;
      case kMembers:
        if (!is_object) return Misfit("2203C", "wildcard member accessor", "object");
        return std::ranges::all_of(Children(item), next);
      case kElements:
      case kSubscripts: {
        if (!is_array) Misfit(kNotAnArray, "array accessor", "array");
        const Items elements = is_array ? Children(item) : Items{item};
        return step.kind == kElements ? std::ranges::all_of(elements, next) : Select(step, elements, place, next);
      }
      case kFilter:
        return Test(step.operands[0][0], {item}) != true || next(item);
      case kType:
        return next(JsonView(kTypeNames[static_cast<size_t>(item.kind())]));
      case kSize:
        if (!is_array) Misfit(kNotAnArray, "item method .size()", "array");
        return next(ToJson(Value::Decimal(is_array ? item.CountChildren() : 1, 0)));
      case kDouble:
        return next(ToDouble(item));
      case kAbs:
      case kFloor:
      case kCeiling:
        return next(ToJson(Adjust(step, item)));
      default: {
        const Truth truth = Test(step, place);
        return next(JsonView(!truth ? "null" : *truth ? "true" : "false"));
      }
    }
  }

  JsonView Store(std::string_view json) {
    CheckGrowth(stored_ += json.size());
    return JsonView(arena_.Copy(json));
  }

  Value ToNumber(JsonView number) { return ParseNumeric(number.text(), arena_); }

  JsonView ToJson(Value number) {
    std::string text;
    AppendNumeric(number, text);
    return Store(text);
  }

  // A number stays as it is, and a string keeps the 15 digits that a cast from double precision does.
  JsonView ToDouble(JsonView item) {
    const bool is_number = item.kind() == JsonKind::kNumber;
    if (!is_number && item.kind() != JsonKind::kString)
      Throw(kNotNumeric, "jsonpath item method .double() can only be applied to a string or numeric value");
    const Result<double> number = Catch([&] { return ParseFloat<double>(JsonAsText(item, arena_).bytes()); });
    if (!number.ok() || !std::isfinite(*number))
      Throw(kNotNumeric, "argument of jsonpath item method .double() is not a valid double precision number");
    return is_number ? item : ToJson(ParseNumeric(fmt::format("{:.15g}", *number), arena_));
  }

  Value Adjust(const JsonStep& step, JsonView item) {
    if (item.kind() != JsonKind::kNumber)
      Throw(kNotNumeric, "jsonpath item method .{}() can only be applied to a numeric value", step.text);
    const Value number = ToNumber(item);
    if (step.kind == kAbs) return NumericSign(number) < 0 ? NegateNumeric(number, arena_) : number;
    return RoundNumeric(number, 0, step.kind == kFloor ? Rounding::kDown : Rounding::kUp, arena_);
  }

  Items Collect(Steps steps, const Place& place, bool flatten) {
    Items items;
    Walk(steps, {}, place, [&](JsonView item) {
      if (flatten && item.kind() == JsonKind::kArray) {
        for (JsonChildren child(item); child.Next(); Visit()) Keep(child.value(), items);
      } else {
        Keep(item, items);
      }
      return true;
    });
    return items;
  }

  Items Operand(Steps steps, const Place& place) { return Collect(steps, place, lax_); }

  Value SingleNumber(const Items& items, std::string_view code, std::string_view what) {
    if (items.size() != 1 || items[0].kind() != JsonKind::kNumber)
      Throw(code, "jsonpath {} is not a single numeric value", what);
    return ToNumber(items[0]);
  }

  Value Calculate(const JsonStep& step, const Place& place) {
    const Items lefts = Operand(step.operands[0], place);
    const Value right = SingleNumber(Operand(step.operands[1], place), sqlstate::kNotOneJsonItem, "right operand");
    const Value left = SingleNumber(lefts, sqlstate::kNotOneJsonItem, "left operand");
    if (step.text == "+") return AddNumerics(left, right, arena_);
    if (step.text == "-") return SubtractNumerics(left, right, arena_);
    if (step.text == "*") return MultiplyNumerics(left, right, arena_);
    return step.text == "/" ? DivideNumerics(left, right, arena_) : NumericRemainder(left, right, arena_);
  }

  int64_t Index(Steps steps, const Place& place) {
    const Value number = SingleNumber(Collect(steps, place, false), kBadSubscript, "array subscript");
    const auto index = NumericToInt(RoundNumeric(number, 0, Rounding::kTowardZero, arena_), arena_);
    if (!index || *index != static_cast<int32_t>(*index))
      Throw(kBadSubscript, "jsonpath array subscript is out of integer range");
    return *index;
  }

  bool Select(const JsonStep& step, const Items& elements, Place place, JsonSink next) {
    place.last = std::ssize(elements) - 1;
    for (size_t i = 0; i < step.operands.size(); i += 2) {
      const int64_t from = Index(step.operands[i], place);
      const int64_t to = step.operands[i + 1].empty() ? from : Index(step.operands[i + 1], place);
      if (!lax_ && (from < 0 || from > to || to > place.last))
        Throw(kBadSubscript, "jsonpath array subscript is out of bounds");
      for (int64_t index = std::max<int64_t>(from, 0); index <= std::min(to, place.last); ++index) {
        if (!next(elements[index])) return false;
      }
    }
    return true;
  }

  Truth Test(const JsonStep& step, const Place& place) {
    const auto operand = [&](size_t index) { return Test(step.operands[index][0], place); };
    if (step.kind == kIsUnknown) return !operand(0).has_value();
    if (step.kind == kNot) {
      const Truth truth = operand(0);
      return truth ? Truth(!*truth) : truth;
    }
    if (step.kind == kAnd || step.kind == kOr) {
      const bool decisive = step.kind == kOr;
      const Truth left = operand(0);
      if (left == decisive) return left;
      const Truth right = operand(1);
      return right == !decisive ? left : right;
    }
    if (step.kind != kExists) return TestPairs(step, place);
    Truth found;
    Quietly([&] { found = Exists(step.operands[0], place); });
    return found;
  }

  // One pair that holds is enough, but in strict mode one that cannot be tested spoils it.
  Truth TestPairs(const JsonStep& step, const Place& place) {
    Items lefts;
    Items rights(1);
    const bool computed = Quietly([&] {
      lefts = Operand(step.operands[0], place);
      if (step.kind != kLikeRegex) rights = Collect(step.operands[1], place, lax_ && step.kind == kComparison);
    });
    if (!computed) return {};
    const Truth decisive = lax_ ? Truth(true) : Truth();
    Truth result = false;
    for (const JsonView left : lefts) {
      for (const JsonView right : rights) {
        Visit();
        const Truth truth = step.kind == kComparison ? Compare(step.text, left, right) : TestText(step, left, right);
        if (truth == decisive) return truth;
        if (truth != false) result = truth;
      }
    }
    return result;
  }

  Truth TestText(const JsonStep& step, JsonView subject, JsonView prefix) {
    if (subject.kind() != JsonKind::kString) return {};
    std::string buffers[2];
    const std::string_view text = subject.Unquote(buffers[0]);
    if (step.kind == kLikeRegex) return Regex::Get(step.text, step.flags, context_.conventions.locale())->Matches(text);
    return prefix.kind() == JsonKind::kString ? Truth(text.starts_with(prefix.Unquote(buffers[1]))) : Truth();
  }

  Truth Compare(std::string_view symbol, JsonView left, JsonView right) {
    if (left.kind() != right.kind())
      return left.kind() == JsonKind::kNull || right.kind() == JsonKind::kNull ? Truth(symbol == "!=") : Truth();
    if (left.is_container()) return {};
    std::string buffers[2];
    const int order = left.kind() == JsonKind::kNumber   ? CompareNumerics(ToNumber(left), ToNumber(right))
                      : left.kind() == JsonKind::kString ? left.Unquote(buffers[0]).compare(right.Unquote(buffers[1]))
                                                         : left.text().compare(right.text());
    if (symbol == "!=") return order != 0;
    return order == 0 ? symbol.ends_with('=') : symbol.starts_with(order < 0 ? '<' : '>');
  }

  bool lax_;
  JsonView root_;
  JsonView variables_;
  EvalContext& context_;
  Arena& arena_;
  int64_t visits_ = 0;
  size_t stored_ = 0;
};

}  // namespace

std::optional<bool> JsonPathQuery::Exists() const {
  Walker walker(*this);
  Truth found;
  Run(silent, [&] { found = walker.Exists(path.steps, {}); });
  return found;
}

std::vector<JsonView> JsonPathQuery::Items() const {
  Walker walker(*this);
  std::vector<JsonView> items;
  Run(silent, [&] {
    walker.Walk(path.steps, {}, {}, [&](JsonView item) {
      Keep(item, items);
      return true;
    });
  });
  return items;
}

}  // namespace viewkeeper
