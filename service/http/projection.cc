#include "service/http/projection.h"

#include <algorithm>

#include "service/http/limits.h"
#include "service/http/url_terms.h"
#include "views/expr/evaluate.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

// Empty if the term has none.
std::string TakeAlias(std::string_view& text) {
  std::string_view rest = text;
  std::string alias = TakeWord(rest, ":,");
  if (rest.starts_with("::") || !TakePrefix(rest, ":")) return "";
  text = rest;
  return alias;
}

}  // namespace

void Projection::Select(std::string_view terms) {
  const Resolver resolver(conventions_);
  do {
    while (TakePrefix(terms, " ")) continue;
    if (TakePrefix(terms, "*")) {
      for (Slot i = 0; i < view_.columns.size(); ++i) Add(view_.columns[i].name, MakeColumn(view_.columns[i].type, i));
      continue;
    }
    const std::string alias = TakeAlias(terms);
    const FieldTerm field = TakeField(terms, view_, resolver);
    Add(alias.empty() ? field.name : alias, field.value);
  } while (TakePrefix(terms, ","));
  if (terms.empty()) return;
  RefuseSyntax("a comma", terms, "write select=a,alias:b,c->>d; put casts, aggregates and joins in a view");
}

void Projection::Add(std::string name, ExprPtr value) {
  if (std::ranges::find(members_, name, &Field::name) != members_.end()) {
    Throw(MakeError(sqlstate::kDuplicateColumn, "select gives two members the name {}", name)
              .WithHint("write ALIAS:COLUMN"));
  }
  members_.push_back({std::move(name), value->type});
  values_.push_back(std::move(value));
}

void Projection::Append(RowView row, std::string& out) {
  if (members_.empty()) return AppendJsonRow(view_.columns, row, conventions_, out);
  arena_.Reset();
  // Without subqueries, nothing writes to the frame.
  EvalContext context{.arena = arena_, .conventions = conventions_, .frame = const_cast<Value*>(row.data())};
  size_t room = kSelectGrowthBytesMax;
  for (const Value value : row) room += value.byte_count();
  const std::span<Value> selected = arena_.AllocateArray<Value>(values_.size());
  for (size_t i = 0; i < selected.size(); ++i) {
    selected[i] = Evaluate(*values_[i], context);
    if (selected[i].byte_count() > room) {
      Throw(MakeError(sqlstate::kLimitExceeded, "select makes a row over {} bytes larger", kSelectGrowthBytesMax)
                .WithHint("select each large value once"));
    }
    room -= selected[i].byte_count();
  }
  AppendJsonRow(members_, selected, conventions_, out);
}

}  // namespace viewkeeper
