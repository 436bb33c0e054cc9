#include "tests/simulation/views.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace viewkeeper::simulation {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view kViews = R"(
CREATE MATERIALIZED VIEW order_totals AS
  SELECT o.id, c.tag AS customer, count(i.id) AS items, sum(i.amount) AS total, min(i.amount) AS least,
         max(i.amount) AS most, count(DISTINCT i.tag) AS tags
  FROM orders o LEFT JOIN customers c ON c.id = o.customer_id LEFT JOIN items i ON i.order_id = o.id
  GROUP BY o.id, c.tag;
CREATE UNIQUE INDEX ON order_totals (id);
CREATE INDEX ON order_totals (total DESC);

CREATE MATERIALIZED VIEW order_sums AS
  SELECT o.id, s.* FROM orders o,
    LATERAL (SELECT count(*) AS items, sum(amount) AS total, min(amount) AS least, max(amount) AS most,
                    count(DISTINCT tag) AS tags FROM items WHERE order_id = o.id) s;

CREATE MATERIALIZED VIEW tag_totals AS
  SELECT o.tag, count(*) AS items, sum(i.amount) AS total, min(i.amount) AS least, max(i.amount) AS most,
         count(DISTINCT i.tag) AS tags
  FROM items i JOIN orders o ON o.id = i.order_id GROUP BY o.tag;

CREATE MATERIALIZED VIEW grand_total AS
  SELECT count(*) AS items, sum(amount) AS total, min(amount) AS least, max(amount) AS most, count(DISTINCT tag) AS tags
  FROM items;

CREATE MATERIALIZED VIEW dearest_items AS
  SELECT DISTINCT ON (order_id) order_id, id, amount FROM items ORDER BY order_id, amount DESC NULLS LAST;

CREATE MATERIALIZED VIEW top_items AS SELECT id, amount FROM items ORDER BY amount DESC NULLS LAST, id LIMIT 5;

CREATE MATERIALIZED VIEW documents AS
  SELECT o.id, (SELECT jsonb_agg(jsonb_build_object('id', i.id, 'note', i.note,
                                                    'scans', (SELECT count(*) FROM scans s WHERE s.item_id = i.id))
                                 ORDER BY i.id)
                FROM items i WHERE i.order_id = o.id) AS items
  FROM orders o WHERE o.tag IS DISTINCT FROM 'c';

CREATE MATERIALIZED VIEW scan_lines AS
  SELECT s.id, i.tag, o.id AS order_id, c.note
  FROM scans s JOIN items i ON i.id = s.item_id JOIN orders o ON o.id = i.order_id
  LEFT JOIN customers c ON c.id = o.customer_id;

CREATE MATERIALIZED VIEW tags AS SELECT tag FROM orders UNION ALL SELECT tag FROM scans;
)";

std::string Text(const std::optional<std::string>& text) { return text.value_or("NULL"); }
std::string Number(std::optional<int64_t> number) { return number ? std::to_string(*number) : "NULL"; }

std::string Money(std::optional<__int128> cents) {
  if (!cents) return "NULL";
  const __int128 size = *cents < 0 ? -*cents : *cents;
  return fmt::format("{}{}.{:02}", *cents < 0 ? "-" : "", size / 100, static_cast<int>(size % 100));
}

const Row* Find(const Rows& rows, std::optional<int64_t> id) {
  return id && rows.contains(*id) ? &rows.at(*id) : nullptr;
}

std::vector<const Row*> Children(const Rows& rows, int64_t parent) {
  std::vector<const Row*> children;
  for (const auto& [id, row] : rows) {
    if (row.parent == parent) children.push_back(&row);
  }
  return children;
}

std::string Totals(const std::vector<const Row*>& items) {
  std::optional<__int128> sum;
  std::optional<__int128> least;
  std::optional<__int128> most;
  std::set<std::string> tags;
  for (const Row* item : items) {
    if (item->tag) tags.insert(*item->tag);
    if (!item->cents) continue;
    sum = sum.value_or(0) + *item->cents;
    if (!least || item->cents < least) least = item->cents;
    if (!most || item->cents > most) most = item->cents;
  }
  return fmt::format("{}|{}|{}|{}|{}", items.size(), Money(sum), Money(least), Money(most), tags.size());
}

std::string Document(const Tables& tables, int64_t order) {
  Lines items;
  for (const Row* item : Children(tables[kItems], order)) {
    items.push_back(fmt::format(R"({{"id": {}, "note": {}, "scans": {}}})", item->id,
                                item->note ? '"' + *item->note + '"' : "null",
                                Children(tables[kScans], item->id).size()));
  }
  return items.empty() ? "NULL" : "[" + absl::StrJoin(items, ", ") + "]";
}

void AddItemViews(const Tables& tables, std::map<std::string, Lines>& views) {
  std::vector<const Row*> items;
  std::map<std::string, std::vector<const Row*>> by_order_tag;
  for (const auto& [id, item] : tables[kItems]) {
    items.push_back(&item);
    if (const Row* order = Find(tables[kOrders], item.parent)) by_order_tag[Text(order->tag)].push_back(&item);
  }
  views["grand_total"].push_back(Totals(items));
  for (const auto& [tag, group] : by_order_tag) views["tag_totals"].push_back(tag + "|" + Totals(group));
  // Ties go to the lower primary key.
  std::ranges::stable_sort(items, [](const Row* left, const Row* right) { return left->cents > right->cents; });
  std::set<std::optional<int64_t>> orders;
  for (const Row* item : items) {
    const std::string text = fmt::format("{}|{}", item->id, Money(item->cents));
    if (views["top_items"].size() < 5) views["top_items"].push_back(text);
    if (orders.insert(item->parent).second) views["dearest_items"].push_back(Number(item->parent) + "|" + text);
  }
}

}  // namespace

std::string TablesText(bool orders_own_items) {
  std::string text;
  for (size_t table = 0; table < kTableCount; ++table) {
    text +=
        fmt::format("CREATE TABLE {} (id bigint PRIMARY KEY, {} bigint, tag text, amount numeric(30, 2), note text);\n",
                    kTableNames[table], kParentColumns[table]);
  }
  if (orders_own_items) text += "ALTER TABLE items ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE;\n";
  return text;
}

std::string SchemaText(bool orders_own_items) {
  std::string text = TablesText(orders_own_items);
  for (const std::string_view table : kTableNames)
    text += fmt::format("CREATE MATERIALIZED VIEW all_{0} AS SELECT * FROM {0};\n", table);
  return text.append(kViews);
}

std::map<std::string, Lines> Recompute(const Tables& tables) {
  std::map<std::string, Lines> views;
  for (size_t table = 0; table < kTableCount; ++table) {
    Lines& copy = views[fmt::format("all_{}", kTableNames[table])];
    for (const auto& [id, row] : tables[table])
      copy.push_back(
          fmt::format("{}|{}|{}|{}|{}", id, Number(row.parent), Text(row.tag), Money(row.cents), Text(row.note)));
  }
  for (const auto& [id, order] : tables[kOrders]) {
    const Row* customer = Find(tables[kCustomers], order.parent);
    views["order_totals"].push_back(fmt::format("{}|{}|{}", id, customer != nullptr ? Text(customer->tag) : "NULL",
                                                Totals(Children(tables[kItems], id))));
    views["order_sums"].push_back(fmt::format("{}|{}", id, Totals(Children(tables[kItems], id))));
    if (order.tag != "c") views["documents"].push_back(fmt::format("{}|{}", id, Document(tables, id)));
    views["tags"].push_back(Text(order.tag));
  }
  for (const auto& [id, scan] : tables[kScans]) {
    views["tags"].push_back(Text(scan.tag));
    const Row* item = Find(tables[kItems], scan.parent);
    const Row* order = item != nullptr ? Find(tables[kOrders], item->parent) : nullptr;
    if (order == nullptr) continue;
    const Row* customer = Find(tables[kCustomers], order->parent);
    views["scan_lines"].push_back(fmt::format("{}|{}|{}|{}", id, Text(item->tag), order->id,
                                              customer != nullptr ? Text(customer->note) : "NULL"));
  }
  AddItemViews(tables, views);
  for (auto& [name, rows] : views) std::ranges::sort(rows);
  return views;
}

Row ParseRow(const std::string& text) {
  const Lines fields = absl::StrSplit(text, '|');
  Row row{.id = std::stoll(fields.at(0))};
  if (fields.at(1) != "NULL") row.parent = std::stoll(fields[1]);
  if (fields.at(2) != "NULL") row.tag = fields[2];
  if (fields.at(4) != "NULL") row.note = fields[4];
  if (fields[3] == "NULL") return row;
  __int128 cents = 0;
  for (const char digit : fields[3]) {
    if (digit >= '0') cents = cents * 10 + (digit - '0');
  }
  row.cents = fields[3].front() == '-' ? -cents : cents;
  return row;
}

}  // namespace viewkeeper::simulation
