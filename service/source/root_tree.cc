#include "service/source/root_tree.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr size_t kNameBytesMax = 63;

template <typename T>
bool Contains(const std::vector<T>& items, const T& item) {
  return std::ranges::find(items, item) != items.end();
}

std::string Singular(const std::string& plural) {
  const auto without = [&](size_t count) { return plural.substr(0, plural.size() - count); };
  if (plural.ends_with("ies")) return without(3) + "y";
  for (const char* ending : {"sses", "xes", "ches", "shes"}) {
    if (plural.ends_with(ending)) return without(2);
  }
  return plural.ends_with("s") && !plural.ends_with("ss") && !plural.ends_with("us") ? without(1) : plural;
}

class TreePlanner {
 public:
  TreePlanner(const SourceTables& tables, const TreeChoice& choice)
      : tables_(tables), root_(ResolveTable(tables, choice.root)), only_fed_(choice.only_fed) {
    for (const std::string& name : choice.exclude) excluded_.push_back(ResolveTable(tables, name).name);
  }

  RootTree Plan(const Names& include) && {
    if (root_.key.empty()) {
      Throw(MakeError(sqlstate::kNotSupported, "the root {} has no primary key", root_.name.Dotted())
                .WithHint("add one: it is the id that routes the rows below"));
    }
    tree_.root = root_.name;
    Place(root_, {root_.name, root_.key, root_.key});
    for (size_t level_start = 0, level_end = 1; level_start < level_end;) {
      for (const SourceTable& table : tables_) Attach(table, level_start, level_end);
      level_start = std::exchange(level_end, placed_.size());
    }
    for (const std::string& name : include) Capture(ResolveTable(tables_, name));
    for (const SourceTable* table : placed_) CaptureParents(*table);
    return std::move(tree_);
  }

 private:
  void Place(const SourceTable& table, RootedTable routed) {
    placed_.push_back(&table);
    tree_.routed.push_back(std::move(routed));
  }

  // Says whether the table's rows can be told apart, and leaves it out with a note if not.
  bool HasKey(const SourceTable& table) {
    if (!table.key.empty()) return true;
    excluded_.push_back(table.name);
    tree_.notes.push_back(table.name.Dotted() + " is left out, because it has no primary key");
    return false;
  }

  // Puts `table` below one of the placed tables in [first, last), if it refers to any.
  void Attach(const SourceTable& table, size_t first, size_t last) {
    if (Contains(placed_, &table) || Contains(excluded_, table.name)) return;
    const auto always_links = [&](const SourceForeignKey& key) {
      return std::ranges::all_of(key.columns, [&](const auto& name) { return table.FindColumn(name)->not_null; });
    };
    const SourceForeignKey* best = nullptr;
    size_t best_parent = 0;
    for (const SourceForeignKey& key : table.foreign_keys) {
      for (size_t parent = first; parent < last; ++parent) {
        if (key.parent != placed_[parent]->name) continue;
        if (best != nullptr && (always_links(*best) || !always_links(key))) continue;
        best = &key;
        best_parent = parent;
      }
    }
    if (best == nullptr || !HasKey(table)) return;
    Feed feed = PlanFeed(table, *best, best_parent);
    if (best_parent == 0 && feed.added.empty()) return Place(table, {table.name, table.key, feed.fed.root_columns});
    if (only_fed_ && FindTable(tables_, feed.fed.name) == nullptr) return;
    CheckFeedable(table, feed);
    Place(table, feed.fed);
    tree_.feeds.push_back(std::move(feed));
  }

  Feed PlanFeed(const SourceTable& table, const SourceForeignKey& key, size_t parent) const {
    const RootedTable& holder = tree_.routed[parent];
    Feed feed{.child = table.name,
              .fed = {.name = {table.name.schema, table.name.name + std::string(kFedSuffix)}, .key = table.key},
              .link = key.columns,
              .holder = holder.name,
              .holder_link = key.parent_columns,
              .needs_holder_index = holder.name != key.parent && key.parent_columns != holder.key};
    for (size_t i = 0; i < root_.key.size(); ++i) {
      const auto carried = std::ranges::find(key.parent_columns, holder.root_columns[i]);
      if (carried != key.parent_columns.end()) {
        feed.fed.root_columns.push_back(key.columns[carried - key.parent_columns.begin()]);
        continue;
      }
      const std::string prefix = Singular(root_.name.name) + "_";
      std::string name = root_.key[i] == "id" ? FitName(prefix, "id") : root_.key[i];
      while (table.FindColumn(name) != nullptr || Contains(feed.added, name)) {
        name = FitName((name.starts_with(prefix) ? "root_" : prefix) + name, "");
      }
      feed.fed.root_columns.push_back(name);
      feed.added.push_back(name);
      feed.holder_added.push_back(holder.root_columns[i]);
    }
    return feed;
  }

  static void CheckFeedable(const SourceTable& table, const Feed& feed) {
    const auto refuse = [&](const std::string& reason) {
      Throw(MakeError(sqlstate::kNotSupported, "cannot feed a table from {}: {}", table.name.Dotted(), reason)
                .WithHint("leave it out with --exclude " + table.name.Dotted()));
    };
    if (feed.fed.name.name.size() > kNameBytesMax) refuse(feed.fed.name.name + " is longer than a name may be");
    for (const SourceColumn& column : table.columns) {
      // The triggers run with their owner's rights, and so see only the built-in operators.
      if (column.type == "citext" && (Contains(table.key, column.name) || Contains(feed.link, column.name))) {
        refuse("its key column " + column.name + " is citext");
      }
    }
  }

  void Capture(const SourceTable& table) {
    if (Contains(tree_.Published(), table.name) || Contains(excluded_, table.name) || !HasKey(table)) return;
    tree_.others.push_back(table.name);
  }

  void CaptureParents(const SourceTable& table) {
    for (const SourceForeignKey& key : table.foreign_keys) {
      const SourceTable* parent = FindTable(tables_, key.parent);
      if (!Contains(placed_, parent)) Capture(*parent);
    }
  }

  const SourceTables& tables_;
  const SourceTable& root_;
  bool only_fed_;
  std::vector<TableName> excluded_;
  std::vector<const SourceTable*> placed_;  // In step with tree_.routed.
  RootTree tree_;
};

}  // namespace

std::string RootTree::InstallationName() const {
  // A slot's name may hold nothing else.
  std::string name = absl::AsciiStrToLower(root.schema == "public" ? root.name : root.Dotted());
  std::ranges::replace_if(
      name, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  return FitName("viewkeeper_" + name, "");
}

std::string RootTree::AnnouncerName() const { return FitName(InstallationName(), "_announce"); }

std::vector<TableName> RootTree::Published() const {
  std::vector<TableName> names = others;
  for (const RootedTable& table : routed) names.push_back(table.name);
  names.push_back(kHeartbeatTable);
  return names;
}

RootTree PlanRootTree(const SourceTables& tables, const TreeChoice& choice) {
  return TreePlanner(tables, choice).Plan(choice.include);
}

std::string FitName(const std::string& base, std::string_view suffix) {
  if (base.size() + suffix.size() <= kNameBytesMax) return base + std::string(suffix);
  uint32_t hash = 0;
  for (const char byte : base) hash = hash * 31 + static_cast<uint8_t>(byte);
  const std::string ending = fmt::format("_{:08x}{}", hash, suffix);
  size_t kept = kNameBytesMax - ending.size();
  while ((base[kept] & 0xc0) == 0x80) --kept;  // Not inside a character.
  return base.substr(0, kept) + ending;
}

}  // namespace viewkeeper
