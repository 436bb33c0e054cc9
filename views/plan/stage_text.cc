#include "views/plan/stage_text.h"

#include <array>
#include <map>

#include "views/expr/set_function.h"
#include "views/plan/clock.h"
#include "views/plan/rewrite.h"

namespace viewkeeper {
namespace {

template <typename Items, typename Text>
std::string Joined(const Items& items, std::string_view separator, Text text) {
  std::string joined;
  for (const auto& item : items) {
    if (!joined.empty()) joined += separator;
    joined += text(item);
  }
  return joined;
}

std::string If(bool condition, const std::string& text) { return condition ? text : ""; }
std::string Clause(std::string_view word, const std::string& text) {
  return If(!text.empty(), fmt::format(" {} {}", word, text));
}

// Longer expressions are cut short for reading.
constexpr size_t kExpressionBytesMax = 100;
constexpr size_t kNameBytesMax = 40;

std::string Shortened(std::string text) {
  if (text.size() <= kExpressionBytesMax) return text;
  const size_t gap = text.rfind(' ', kExpressionBytesMax);
  return gap == std::string::npos ? text : text.substr(0, gap) + " ...";
}

class StageWriter {
 public:
  StageWriter(const Plan& plan, const StagePlan& stage, Wording wording)
      : plan_(plan), stage_(stage), exact_(wording == Wording::kExact) {
    if (!exact_) names_ = plan.views[stage.view].slot_names;
    for (size_t i = 0; i < stage.key.size(); ++i) names_[stage.key[i]->slot] = fmt::format("${}", i + 1);
  }

  std::string Write() {
    WriteBlock(stage_.block, 0);
    const std::vector<Field>& columns = plan_.relations[stage_.output].columns;
    for (size_t i = 0; i < columns.size(); ++i) {
      const ExprPtr& output = stage_.block.outputs[i];
      if (exact_ || output->kind != Expr::Kind::kColumn)
        Line(0, fmt::format("compute {} = {}", exact_ ? "" : columns[i].name, Text(output)));
    }
    for (size_t i = 0; i < stage_.subplans.size(); ++i) {
      Line(0, fmt::format("subquery {}:", i + 1));
      WriteBlock(stage_.subplans[i], 1);
      if (!stage_.subplans[i].outputs.empty()) Line(1, "give " + List(stage_.subplans[i].outputs));
    }
    return text_;
  }

 private:
  void Line(int depth, const std::string& text) {
    text_ += std::string(4 + 2 * static_cast<size_t>(depth), ' ') + text + "\n";
  }

  std::string Name(Slot slot) {
    if (slot == Step::kUnread) return "_";
    if (!names_.contains(slot)) names_[slot] = fmt::format("v{}", ++unnamed_);
    return names_[slot];
  }

  // For reading, a slot goes by what it holds.
  std::string Define(Slot slot, const std::string& value) {
    if (exact_) return Name(slot) + " = " + value;
    const size_t open = value.find('(');
    const bool is_long_call = value.size() > kNameBytesMax && open != std::string::npos;
    if (slot != Step::kUnread) names_[slot] = is_long_call ? value.substr(0, open) + "(...)" : value;
    return value;
  }

  std::string Text(const ExprPtr& expr) {
    if (!expr) return "";
    const std::string text = Describe(exact_ ? *expr : *Unwatched(expr), [&](const Expr& leaf) {
      if (!leaf.is_subquery()) return Name(leaf.slot);
      const char* form = leaf.kind == Expr::Kind::kExists ? "EXISTS" : leaf.kind == Expr::Kind::kArray ? "ARRAY" : "";
      return fmt::format("{}(subquery {})", form, leaf.subplan + 1);
    });
    return exact_ ? text : Shortened(text);
  }

  std::string Text(const KeyPart& part) { return Text(part.value); }

  std::string Text(const SortKey& key) {
    return Text(key.value) + If(key.order.descending, " DESC") +
           If(key.order.nulls_first != key.order.descending, key.order.nulls_first ? " NULLS FIRST" : " NULLS LAST");
  }

  template <typename Item>
  std::string List(const std::vector<Item>& items, std::string_view separator = ", ") {
    return Joined(items, separator, [&](const Item& item) { return Text(item); });
  }

  std::string Conditions(std::string_view word, const std::vector<ExprPtr>& tests) {
    return Clause(word, List(tests, " AND "));
  }

  // Takes an expression over a row of the step's relation.
  std::string OverRow(const Step& step, const ExprPtr& expr) {
    if (!exact_) return Shortened(DescribeOverRow(plan_.relations[step.relation], expr));
    return Describe(*expr, [](const Expr& column) { return fmt::format("#{}", column.slot); });
  }

  std::string Lookup(const Step& step, const std::vector<ExprPtr>& columns, const std::vector<KeyPart>& key) {
    std::vector<std::string> tests;
    for (size_t i = 0; i < key.size(); ++i) tests.push_back(OverRow(step, columns[i]) + " = " + Text(key[i]));
    return Clause("where", Joined(tests, " AND ", std::identity()));
  }

  std::string Lookup(const Block& block, const Step& step) {
    if (block.shortcut && !block.shortcut->large_groups_only) {
      const uint32_t id = block.shortcut->id;
      const bool summary = block.shortcut->kind == Shortcut::Kind::kSummary;
      return Lookup(step, summary ? plan_.summaries[id].key : plan_.indexes[id].key, block.shortcut->key);
    }
    if (step.path.kind == Path::Kind::kAll) return ", every row";
    return Lookup(step, LookupColumns(plan_, step.relation, step.path), step.key) +
           If(step.path.kind == Path::Kind::kIndex, ", by index");
  }

  std::string Input(const Block& block, const Step& step) {
    switch (step.kind) {
      case Source::Kind::kQueries:
        return "the rows of:";
      case Source::Kind::kRecursive:
        return step.distinct ? "the distinct rows of a recursion:" : "the rows of a recursion:";
      case Source::Kind::kWorkTable:
        return "the rows last added";
      case Source::Kind::kFunction:
        return Joined(step.functions, ", ", [&](const auto& function) {
          const auto column = [](const Field& field) { return field.name + " " + field.type.Name(); };
          return fmt::format("{}({})", function->name, List(function->args)) +
                 If(exact_, Clause("of", Joined(function->columns, ", ", column)));
        });
      default:
        return plan_.relations[step.relation].name + Lookup(block, step);
    }
  }

  void NameColumns(const Step& step) {
    std::vector<Field> columns;
    if (step.kind == Source::Kind::kTable) columns = plan_.relations[step.relation].columns;
    for (const auto& function : step.functions)
      columns.insert(columns.end(), function->columns.begin(), function->columns.end());
    for (size_t i = 0; i < step.slots.size(); ++i) {
      if (step.slots[i] == Step::kUnread || (names_.contains(step.slots[i]) && step.kind == Source::Kind::kTable))
        continue;
      if (i < columns.size()) names_[step.slots[i]] = columns[i].name;
      if (i == columns.size() && step.ordinality) names_[step.slots[i]] = "ordinality";
    }
  }

  void WriteStep(const Block& block, const Step& step, int depth) {
    if (!exact_) NameColumns(step);
    const char* verb = step.left_join ? "left join" : &step == block.steps.data() ? "read" : "join";
    std::string line = fmt::format("{} {}", verb, Input(block, step));
    if (exact_) line += Clause("as", Joined(step.slots, ", ", [&](Slot slot) { return Name(slot); }));
    Line(depth, line);
    if (!step.gate.empty()) Line(depth + 1, "only" + Conditions("if", step.gate));
    for (const Block& nested : step.blocks) {
      WriteBlock(nested, depth + 1);
      if (exact_ || step.blocks.size() > 1) {
        Line(depth + 1, "give " + List(nested.outputs));
      } else {
        for (size_t i = 0; i < step.slots.size(); ++i) Define(step.slots[i], Text(nested.outputs[i]));
      }
    }
    if (!step.match.empty()) Line(depth + 1, "matching " + List(step.match, " AND "));
    if (!step.filter.empty()) Line(depth, "keep" + Conditions("if", step.filter));
  }

  void WriteBlock(const Block& block, int depth) {
    if (!block.gate.empty()) Line(depth, "only" + Conditions("if", block.gate));
    for (const Step& step : block.steps) WriteStep(block, step, depth);
    std::string upkeep;
    if (block.shortcut) {
      upkeep = block.shortcut->kind == Shortcut::Kind::kSummary ? ", kept by deltas" : ", kept in an ordered index";
      upkeep += If(block.shortcut->large_groups_only, " once the group is large");
    }
    if (block.grouping) WriteGrouping(*block.grouping, upkeep, depth);
    if (block.windowing) WriteWindowing(*block.windowing, upkeep, depth);
    if (block.pick) {
      Line(depth, "take " + (block.pick->limit ? std::to_string(*block.pick->limit) : "all") +
                      If(block.pick->offset != 0, fmt::format(" after {}", block.pick->offset)) +
                      Ordering(block.pick->partition, block.pick->order) + upkeep);
    }
    if (!block.having.empty()) Line(depth, "keep" + Conditions("if", block.having));
  }

  std::string Ordering(const std::vector<SortKey>& partition, const std::vector<SortKey>& order) {
    std::string text = Clause("for each", List(partition));
    return text + Clause("ordered by", List(order));
  }

  void WriteGrouping(const Grouping& grouping, const std::string& upkeep, int depth) {
    std::vector<std::string> keys;
    for (const GroupKey& key : grouping.keys) {
      const std::string text = Define(key.slot, Text(key.value));
      if (exact_ || (!key.dependent && !IsLocal(key.value, {}))) keys.push_back(text + If(key.dependent, " follows"));
    }
    Line(depth, (keys.empty() ? "aggregate" : "group by " + Joined(keys, ", ", std::identity())) + upkeep);
    for (const AggregateCall& call : grouping.calls) {
      std::string text = call.aggregate.name + "(" + If(call.distinct, "DISTINCT ");
      text += call.aggregate.args.empty() ? "*" : List(call.aggregate.args);
      text += Clause("ORDER BY", List(call.order)) + ")";
      text += Clause("FILTER", Text(call.filter));
      Line(depth + 1, Define(call.slot, text));
    }
  }

  std::string Bound(const FrameBound& bound) {
    if (bound.kind != FrameBound::Kind::kOffset)
      return bound.kind == FrameBound::Kind::kUnbounded ? "unbounded" : "current";
    return bound.edge ? Text(bound.edge) : std::to_string(bound.offset);
  }

  void WriteWindowing(const Windowing& windowing, const std::string& upkeep, int depth) {
    static constexpr std::array kNames = {"row_number", "rank", "dense_rank",  "percent_rank", "cume_dist", "ntile",
                                          "lag",        "lead", "first_value", "last_value",   "nth_value"};
    static constexpr std::array kModes = {"range", "rows", "groups"};
    static constexpr std::array kExclusions = {"", " but the current row", " but its group", " but its ties"};
    Line(depth, "window" + Ordering(windowing.partition, windowing.order) + upkeep);
    for (const WindowCall& call : windowing.calls) {
      const bool aggregates = call.kind == WindowCall::Kind::kAggregate;
      const WindowFrame& frame = call.frame;
      const std::string extent =
          fmt::format(" over {} {} to {}{}", kModes[static_cast<size_t>(frame.mode)], Bound(frame.start),
                      Bound(frame.end), kExclusions[static_cast<size_t>(frame.exclusion)]);
      std::string text = aggregates ? call.aggregate.name : kNames[static_cast<size_t>(call.kind)];
      text += "(" + List(aggregates ? call.aggregate.args : call.args) + ")";
      text += Clause("FILTER", Text(call.filter));
      Line(depth + 1, Define(call.slot, text) + If(call.kind >= WindowCall::Kind::kFirstValue, extent));
    }
  }

  const Plan& plan_;
  const StagePlan& stage_;
  bool exact_;
  std::map<Slot, std::string> names_;
  int unnamed_ = 0;
  std::string text_;
};

}  // namespace

std::string ColumnList(const std::vector<Field>& columns, const std::vector<uint32_t>& positions) {
  return Joined(positions, ", ", [&](uint32_t position) { return columns[position].name; });
}

std::vector<ExprPtr> LookupColumns(const Plan& plan, RelationId relation, Path path) {
  if (path.kind == Path::Kind::kIndex) return plan.indexes[path.index].key;
  const RelationPlan& rows = plan.relations[relation];
  std::vector<ExprPtr> columns;
  for (const uint32_t column : path.kind == Path::Kind::kKey ? *rows.key : *rows.group)
    columns.push_back(MakeColumn(rows.columns[column].type, column));
  return columns;
}

std::string DescribeOverRow(const RelationPlan& relation, const ExprPtr& expr) {
  return Describe(*Unwatched(expr), [&](const Expr& column) { return relation.columns[column.slot].name; });
}

std::string DescribeStage(const Plan& plan, const StagePlan& stage, Wording wording) {
  return StageWriter(plan, stage, wording).Write();
}

}  // namespace viewkeeper
