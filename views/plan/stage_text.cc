#include "views/plan/stage_text.h"

#include <array>

#include "views/expr/set_function.h"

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

class StageWriter {
 public:
  StageWriter(const Plan& plan, const StagePlan& stage, std::map<Slot, std::string> names)
      : plan_(plan), stage_(stage), names_(std::move(names)) {}

  std::string Write() {
    WriteBlock(stage_.block, 0);
    for (size_t i = 0; i < stage_.subplans.size(); ++i) {
      Line(0, fmt::format("subquery {}:", i + 1));
      WriteBlock(stage_.subplans[i], 1);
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

  std::string Text(const ExprPtr& expr) {
    if (!expr) return "";
    return Describe(*expr, [&](const Expr& leaf) {
      if (!leaf.is_subquery()) return Name(leaf.slot);
      const char* form = leaf.kind == Expr::Kind::kExists ? "EXISTS" : leaf.kind == Expr::Kind::kArray ? "ARRAY" : "";
      return fmt::format("{}(subquery {})", form, leaf.subplan + 1);
    });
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

  std::string Lookup(const Step& step) {
    const RelationPlan& relation = plan_.relations[step.relation];
    switch (step.path.kind) {
      case Path::Kind::kAll:
        return ", every row";
      case Path::Kind::kKey:
        return fmt::format(" where ({}) = ({})", ColumnList(relation.columns, *relation.key), List(step.key));
      case Path::Kind::kGroup:
        return If(!step.key.empty(),
                  fmt::format(" where ({}) = ({})", ColumnList(relation.columns, *relation.group), List(step.key)));
      case Path::Kind::kIndex:
        break;
    }
    const auto over_row = [&](const ExprPtr& part) { return DescribeOverRow(relation, part); };
    return fmt::format(" where ({}) = ({}) by index", Joined(plan_.indexes[step.path.index].key, ", ", over_row),
                       List(step.key));
  }

  std::string Input(const Block& block, const Step& step) {
    switch (step.kind) {
      case Source::Kind::kQueries:
        return "the rows of";
      case Source::Kind::kRecursive:
        return step.distinct ? "the distinct rows of the recursion" : "the rows of the recursion";
      case Source::Kind::kWorkTable:
        return "the rows last added";
      case Source::Kind::kFunction:
        return Joined(step.functions, ", ", [&](const auto& function) {
          const auto column = [](const Field& field) { return field.name + " " + field.type.Name(); };
          return fmt::format("{}({}) of ({})", function->name, List(function->args),
                             Joined(function->columns, ", ", column));
        });
      default:
        return plan_.relations[step.relation].name +
               If(!block.shortcut || block.shortcut->large_groups_only, Lookup(step));
    }
  }

  void WriteBlock(const Block& block, int depth) {
    if (!block.gate.empty()) Line(depth, "only" + Conditions("if", block.gate));
    for (const Step& step : block.steps) {
      const char* verb = step.left_join ? "left join" : &step == block.steps.data() ? "read" : "join";
      std::string line = fmt::format("{} {}", verb, Input(block, step));
      line += Clause("as", Joined(step.slots, ", ", [&](Slot slot) { return Name(slot); }));
      Line(depth, line + Conditions("if", step.gate));
      for (const Block& nested : step.blocks) WriteBlock(nested, depth + 1);
      if (!step.match.empty()) Line(depth + 1, "matching" + Conditions("on", step.match));
      if (!step.filter.empty()) Line(depth, "keep" + Conditions("if", step.filter));
    }
    if (block.grouping) WriteGrouping(*block.grouping, depth);
    if (block.windowing) WriteWindowing(*block.windowing, depth);
    if (block.pick) {
      Line(depth, "take " + (block.pick->limit ? std::to_string(*block.pick->limit) : "all") +
                      If(block.pick->offset != 0, fmt::format(" after {}", block.pick->offset)) +
                      Ordering(block.pick->partition, block.pick->order));
    }
    if (block.shortcut) {
      const bool summary = block.shortcut->kind == Shortcut::Kind::kSummary;
      Line(depth + 1, (summary ? "kept by deltas" : "kept in an ordered index") +
                          Clause("under", List(block.shortcut->key)) +
                          If(block.shortcut->large_groups_only, " once the group is large"));
    }
    if (!block.having.empty()) Line(depth, "keep" + Conditions("if", block.having));
    if (!block.outputs.empty()) Line(depth, "give " + List(block.outputs));
  }

  std::string Ordering(const std::vector<SortKey>& partition, const std::vector<SortKey>& order) {
    std::string text = Clause("for each", List(partition));
    return text + Clause("ordered by", List(order));
  }

  void WriteGrouping(const Grouping& grouping, int depth) {
    const auto key_text = [&](const GroupKey& key) { return Name(key.slot) + " = " + Text(key.value); };
    Line(depth, "group" + Clause("by", Joined(grouping.keys, ", ", key_text)));
    for (const AggregateCall& call : grouping.calls) {
      Line(depth + 1, fmt::format("{} = {}({}{}{}){}", Name(call.slot), call.aggregate.name,
                                  If(call.distinct, "DISTINCT "), List(call.aggregate.args),
                                  Clause("ORDER BY", List(call.order)), Clause("where", Text(call.filter))));
    }
  }

  std::string Bound(const FrameBound& bound) {
    if (bound.kind != FrameBound::Kind::kOffset)
      return bound.kind == FrameBound::Kind::kUnbounded ? "unbounded" : "current";
    return bound.edge ? Text(bound.edge) : std::to_string(bound.offset);
  }

  void WriteWindowing(const Windowing& windowing, int depth) {
    static constexpr std::array kNames = {"row_number", "rank", "dense_rank",  "percent_rank", "cume_dist", "ntile",
                                          "lag",        "lead", "first_value", "last_value",   "nth_value"};
    static constexpr std::array kModes = {"range", "rows", "groups"};
    static constexpr std::array kExclusions = {"", " but the current row", " but its group", " but its ties"};
    Line(depth, "window" + Ordering(windowing.partition, windowing.order));
    for (const WindowCall& call : windowing.calls) {
      const bool aggregates = call.kind == WindowCall::Kind::kAggregate;
      const WindowFrame& frame = call.frame;
      const std::string extent =
          fmt::format(" over {} {} to {}{}", kModes[static_cast<size_t>(frame.mode)], Bound(frame.start),
                      Bound(frame.end), kExclusions[static_cast<size_t>(frame.exclusion)]);
      Line(depth + 1,
           fmt::format("{} = {}({}){}{}", Name(call.slot),
                       aggregates ? call.aggregate.name : kNames[static_cast<size_t>(call.kind)],
                       List(aggregates ? call.aggregate.args : call.args), Clause("where", Text(call.filter)),
                       If(call.kind >= WindowCall::Kind::kFirstValue, extent)));
    }
  }

  const Plan& plan_;
  const StagePlan& stage_;
  std::map<Slot, std::string> names_;
  int unnamed_ = 0;
  std::string text_;
};

}  // namespace

std::string ColumnList(const std::vector<Field>& columns, const std::vector<uint32_t>& positions) {
  return Joined(positions, ", ", [&](uint32_t position) { return columns[position].name; });
}

std::string DescribeOverRow(const RelationPlan& relation, const ExprPtr& expr) {
  return Describe(*expr, [&](const Expr& column) { return relation.columns[column.slot].name; });
}

std::string DescribeStage(const Plan& plan, const StagePlan& stage, std::map<Slot, std::string> names) {
  return StageWriter(plan, stage, std::move(names)).Write();
}

}  // namespace viewkeeper
