#include "views/catalog/catalog.h"

#include <algorithm>

namespace viewkeeper {
namespace {

// The tables that foreign keys lead to from `start`, which is among them.
std::vector<bool> ReachedFrom(const Catalog& catalog, uint32_t start) {
  std::vector<bool> reached(catalog.tables.size());
  for (std::vector<uint32_t> open = {start}; !open.empty();) {
    const uint32_t table = open.back();
    open.pop_back();
    if (reached[table]) continue;
    reached[table] = true;
    for (const ForeignKey& key : catalog.tables[table].foreign_keys) open.push_back(key.parent);
  }
  return reached;
}

}  // namespace

std::vector<const ForeignKey*> Catalog::RetentionKeys(uint32_t table) const {
  std::vector<const ForeignKey*> keys;
  if (retention.empty()) return keys;
  const auto has_predicate = [&](uint32_t id) { return std::ranges::count(retention, id, &Retention::table) > 0; };
  for (const ForeignKey& key : tables[table].foreign_keys) {
    const std::vector<bool> reached = ReachedFrom(*this, key.parent);
    // A circle, such as an order that points at its latest invoice, is followed only towards the predicate.
    if (reached[table] && (has_predicate(table) || !has_predicate(key.parent))) continue;
    if (std::ranges::any_of(retention, [&](const Retention& rule) { return reached[rule.table]; }))
      keys.push_back(&key);
  }
  return keys;
}

}  // namespace viewkeeper
