#include <absl/strings/str_join.h>

#include "views/expr/set_function.h"
#include "views/select/select_plan.h"

namespace viewkeeper {
namespace {

// Writes each block as the operator that runs last, with its input beneath it.
class Explainer {
 public:
  Explainer(const SelectCatalog& catalog, const SelectPlan& plan)
      : catalog_(catalog), plan_(plan), names_(plan.slot_count) {
    for (Slot slot = 0; slot < plan.parameter_count; ++slot) names_[slot] = fmt::format("${}", slot + 1);
  }

  std::vector<std::string> Lines() && {
    Name(plan_.root);
    for (const Subplan& subplan : plan_.subplans) Name(subplan.block);
    Write(plan_.root, 0);
    // Writing one may mention more.
    for (size_t done = 0; done < mentioned_.size();) {
      const uint32_t subplan = mentioned_[done++];
      Line(0, fmt::format("Subquery {}{}", done, plan_.subplans[subplan].constant ? ", run once" : ""));
      Write(plan_.subplans[subplan].block, 1);
    }
    return std::move(lines_);
  }

 private:
  void Name(const Block& block) {
    for (const Step& step : block.steps) {
      for (const Block& nested : step.blocks) Name(nested);
      if (step.kind != Source::Kind::kView) continue;
      const ScanPlan& scan = plan_.scans[step.relation];
      for (size_t i = 0; scan.kind != ScanPlan::Kind::kSubplan && i < step.slots.size(); ++i) {
        if (step.slots[i] != Step::kUnread)
          names_[step.slots[i]] = scan.alias + "." + catalog_.relations[scan.relation].columns[i].name;
      }
    }
    if (!block.grouping) return;
    for (const AggregateCall& call : block.grouping->calls) names_[call.slot] = call.aggregate.name;
  }

  std::string Text(const ExprPtr& expr) {
    return Describe(*expr, [&](const Expr& leaf) {
      if (!leaf.is_subquery()) return names_[leaf.slot].empty() ? fmt::format("#{}", leaf.slot) : names_[leaf.slot];
      if (std::ranges::count(mentioned_, leaf.subplan) == 0) mentioned_.push_back(leaf.subplan);
      return fmt::format("(subquery {})", std::ranges::find(mentioned_, leaf.subplan) - mentioned_.begin() + 1);
    });
  }

  template <typename Item, typename Projection = std::identity>
  std::string List(const std::vector<Item>& items, const char* separator, Projection expression = {}) {
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const Item& item : items) texts.push_back(Text(std::invoke(expression, item)));
    return absl::StrJoin(texts, separator);
  }

  void Line(size_t depth, const std::string& text) { lines_.push_back(std::string(2 * depth, ' ') + text); }

  void Detail(size_t depth, std::string_view label, const std::string& text) {
    if (!text.empty()) Line(depth + 1, fmt::format("{}: {}", label, text));
  }

  void Write(const Block& block, size_t depth) {
    if (!block.having.empty()) Line(depth++, "Filter: " + List(block.having, " AND "));
    if (block.grouping) {
      const std::string keys = List(block.grouping->keys, ", ", &GroupKey::value);
      Line(depth++, keys.empty() ? "Aggregate" : "Group by " + keys);
    }
    if (block.windowing) Line(depth++, "Window");
    if (block.pick) WritePick(*block.pick, depth);
    if (!block.gate.empty()) Line(depth++, "Only if " + List(block.gate, " AND "));
    if (block.steps.empty()) Line(depth, "Result");
    if (block.steps.size() > 1) Line(depth++, "Nested Loop");
    for (const Step& step : block.steps) Write(step, depth);
    std::ranges::for_each(block.outputs, [&](const ExprPtr& output) { Text(output); });
  }

  void WritePick(const Pick& pick, size_t& depth) {
    if (!pick.partition.empty()) {
      Line(depth++, "Distinct on " + List(pick.partition, ", ", &SortKey::value));
    } else if (pick.limit) {
      Line(depth++, fmt::format("Limit {}", *pick.limit));
    }
    if (pick.offset > 0) Line(depth++, fmt::format("Offset {}", pick.offset));
    if (!pick.order.empty()) Line(depth++, "Sort by " + List(pick.order, ", ", &SortKey::value));
  }

  void Write(const Step& step, size_t depth) {
    const std::string join = step.left_join ? "Left Join: " : "";
    if (step.kind == Source::Kind::kView) {
      Write(plan_.scans[step.relation], join, depth);
    } else if (step.kind == Source::Kind::kFunction) {
      Line(depth, join + "Function Scan on " + step.functions[0]->name);
    } else if (step.kind == Source::Kind::kQueries) {
      Line(depth, join + (step.blocks.size() > 1 ? "Append" : "Subquery Scan"));
    } else {
      Line(depth, join + (step.kind == Source::Kind::kRecursive ? "Recursive Union" : "Work Table Scan"));
    }
    for (const auto* tests : {&step.gate, &step.match, &step.filter}) Detail(depth, "Filter", List(*tests, " AND "));
    for (const Block& nested : step.blocks) Write(nested, depth + 1);
  }

  void Write(const ScanPlan& scan, const std::string& join, size_t depth) {
    if (scan.kind == ScanPlan::Kind::kSubplan) {
      Step step = plan_.subplans[scan.relation].block.steps[0];
      step.left_join = !join.empty();
      Write(step, depth);
    } else {
      const ViewInfo& relation = catalog_.relations[scan.relation];
      const ViewPath& path = scan.path;
      const bool narrowed = !path.pins.empty() || !path.bounds.empty() || path.gives_order;
      std::string how = path.index ? "Index Scan" : path.whole_key ? "Key Lookup" : narrowed ? "Key Scan" : "Seq Scan";
      if (path.direction == Direction::kBackward) how += " Backward";
      if (path.index) how += " using " + relation.indexes[*path.index].name;
      Line(depth,
           fmt::format("{}{} on {}{}", join, how, relation.name, scan.alias == relation.name ? "" : " " + scan.alias));
      Detail(depth, "Finds", List(path.pins, " AND ", &ColumnTest::conjunct));
      Detail(depth, "Range", List(path.bounds, " AND ", &ColumnTest::conjunct));
    }
    Detail(depth, "Hashed by", List(scan.lookup, ", ", &ColumnTest::own));
  }

  const SelectCatalog& catalog_;
  const SelectPlan& plan_;
  std::vector<std::string> names_;  // By slot.
  std::vector<uint32_t> mentioned_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> ExplainSelect(const SelectCatalog& catalog, const SelectPlan& plan) {
  return Explainer(catalog, plan).Lines();
}

}  // namespace viewkeeper
