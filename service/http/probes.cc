#include "service/http/probes.h"

#include <algorithm>
#include <map>

namespace viewkeeper {
namespace {

const RowFilter* FindPin(const std::vector<RowFilter>& bounds, uint32_t column) {
  const auto pin = std::ranges::find_if(bounds, [&](const RowFilter& bound) {
    return bound.column == column && (bound.op == RowFilter::Op::kEq || bound.op == RowFilter::Op::kIsNull);
  });
  return pin == bounds.end() ? nullptr : &*pin;
}

// The most leading columns, of the key or of an index, that `bounds` pin.
size_t Narrowness(const ViewInfo& view, const std::vector<RowFilter>& bounds) {
  if (PinnedKey(view, bounds)) return SIZE_MAX;
  size_t most = 0;
  while (view.key && most < view.key->size() && FindPin(bounds, (*view.key)[most]) != nullptr) ++most;
  for (const ViewIndex& index : view.indexes) {
    size_t pinned = 0;
    while (pinned < index.columns.size() && FindPin(bounds, index.columns[pinned].column) != nullptr) ++pinned;
    most = std::max(most, pinned);
  }
  return most;
}

// How to sort probes that pin the columns of `sample`, so that their rows, one probe after another, are in order.
std::optional<std::vector<IndexColumn>> OrderOfProbes(const Pins& sample, const RowRequest& request) {
  std::vector<IndexColumn> order;
  const auto is_open = [&](const RowFilter& pin) {
    return std::ranges::count(order, pin.column, &IndexColumn::column) == 0;
  };
  for (const IndexColumn& term : request.order) {
    if (FindPin(sample, term.column) != nullptr) {
      order.push_back(term);
    } else if (FindPin(request.filters, term.column) == nullptr && std::ranges::any_of(sample, is_open)) {
      return std::nullopt;
    }
  }
  for (const RowFilter& pin : sample) order.push_back({pin.column});
  return order;
}

bool PinTheSameColumns(const std::vector<Pins>& choices) {
  return std::ranges::all_of(choices, [&](const Pins& pins) {
    return std::ranges::equal(pins, choices.front(), {}, &RowFilter::column, &RowFilter::column);
  });
}

// Equal values, such as 1.0 and 1.00, give one probe.
std::vector<Pins> Sorted(const ViewInfo& view, std::vector<Pins> choices, const std::vector<IndexColumn>& order) {
  std::map<std::string, Pins> by_key;
  for (Pins& pins : choices) {
    std::string key;
    for (const IndexColumn& term : order) {
      AppendKey(view.columns[term.column].type, FindPin(pins, term.column)->value, key, term.order);
    }
    by_key.emplace(std::move(key), std::move(pins));
  }
  choices.clear();
  for (auto& [key, pins] : by_key) choices.push_back(std::move(pins));
  return choices;
}

}  // namespace

std::vector<RowFilter> BoundsOf(const std::vector<Filter>& filters) {
  std::vector<RowFilter> bounds;
  for (const Filter& filter : filters) bounds.insert(bounds.end(), filter.bounds.begin(), filter.bounds.end());
  return bounds;
}

std::vector<Pins> TakeProbes(const ViewInfo& view, const RowRequest& request, std::vector<Filter>& filters) {
  size_t best = Narrowness(view, request.filters);
  auto chosen = filters.end();
  std::vector<Pins> probes(1);
  for (auto filter = filters.begin(); filter != filters.end(); ++filter) {
    const std::optional<std::vector<Pins>>& choices = filter->choices;
    if (!choices || !PinTheSameColumns(*choices)) continue;
    if (choices->empty()) return {};
    std::vector<RowFilter> bounds = choices->front();
    bounds.insert(bounds.end(), request.filters.begin(), request.filters.end());
    const size_t narrowness = Narrowness(view, bounds);
    const auto order = narrowness > best ? OrderOfProbes(choices->front(), request) : std::nullopt;
    if (!order) continue;
    best = narrowness;
    chosen = filter;
    probes = Sorted(view, *choices, *order);
  }
  if (chosen != filters.end()) filters.erase(chosen);
  return probes;
}

std::optional<std::vector<Value>> PinnedKey(const ViewInfo& view, const std::vector<RowFilter>& bounds) {
  if (!view.key) return std::nullopt;
  std::vector<Value> key;
  for (const uint32_t column : *view.key) {
    const RowFilter* pin = FindPin(bounds, column);
    if (pin == nullptr) return std::nullopt;
    key.push_back(pin->value);
  }
  return key;
}

}  // namespace viewkeeper
