#include <algorithm>

#include "views/base/interruption.h"
#include "views/expr/function_table.h"
#include "views/expr/functions/json_readers.h"
#include "views/value/array.h"
#include "views/value/growth.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

// One level of a jsonb array or object, opened for change. The values are JSON text that lies elsewhere.
struct Container {
  struct Child {
    std::string key;
    Text value;
  };

  // Anything but an object counts as an array, and a scalar as an array of one.
  Container(JsonView json, bool as_object) : is_object(as_object) { Append(json); }
  explicit Container(JsonView json) : Container(json, json.kind() == JsonKind::kObject) {}

  void Append(JsonView json) {
    if (!is_object && json.kind() != JsonKind::kArray) return children.push_back({"", json.text()});
    for (JsonChildren child(json); child.Next();) {
      children.push_back({std::string(is_object ? child.key() : ""), child.value().text()});
      ArenaLimit::Check(children.size() * sizeof(Child));
    }
  }

  std::string Close() const {
    std::string out;
    if (is_object) {
      JsonbObjectWriter object(out);
      for (const Child& child : children) {
        object.Key(child.key);
        out += child.value;
      }
      object.Finish();
      return out;
    }
    for (const Child& child : children) out.append(out.empty() ? "" : ", ").append(child.value);
    return "[" + out + "]";
  }

  bool is_object;
  std::vector<Child> children;
};

void RequireContainer(JsonView json, Text action) {
  if (!json.is_container()) Throw(sqlstate::kBadParameter, "cannot {} scalar", action);
}

std::string Concatenate(JsonView left, JsonView right) {
  Container container(left, left.kind() == JsonKind::kObject && right.kind() == JsonKind::kObject);
  container.Append(right);
  return container.Close();
}

std::string DeleteKeys(JsonView json, Value keys, const Call& call) {
  RequireContainer(json, "delete from");
  const std::vector<Value> doomed = call.type(1).is_array ? ReadArray(keys) : std::vector{keys};
  Container container(json);
  std::erase_if(container.children, [&](const Container::Child& child) {
    if (!container.is_object && JsonView(child.value).kind() != JsonKind::kString) return false;
    const Value name = container.is_object ? Value::Bytes(child.key) : JsonAsText(JsonView(child.value), call.arena());
    Interruption::NoteWork(doomed.size());
    return std::ranges::any_of(doomed, [&](Value key) { return key.IdenticalTo(name); });
  });
  return container.Close();
}

std::string DeleteIndex(JsonView json, int64_t index) {
  RequireContainer(json, "delete from");
  Container container(json);
  if (container.is_object) Throw(sqlstate::kBadParameter, "cannot delete from object using integer index");
  if (index < 0) index += std::ssize(container.children);
  if (index >= 0 && index < std::ssize(container.children))
    container.children.erase(container.children.begin() + index);
  return container.Close();
}

enum class Edit : uint8_t { kDelete, kReplace, kReplaceOrAdd, kInsertBefore, kInsertAfter };

// Where a step leads. Outside the children if it finds none.
int64_t Locate(const Container& container, Text step, size_t level) {
  if (container.is_object)
    return std::ranges::find(container.children, step, &Container::Child::key) - container.children.begin();
  const std::optional<int64_t> index = ParseJsonIndex(step);
  if (!index) Throw(sqlstate::kBadText, "path element at position {} is not an integer: \"{}\"", level + 1, step);
  return *index < 0 ? *index + std::ssize(container.children) : *index;
}

std::string EditPath(JsonView json, RowView path, size_t level, Edit edit, Text value) {
  CheckJsonDepth(static_cast<int>(level));
  if (path[level].is_null()) Throw(sqlstate::kNullNotAllowed, "path element at position {} is null", level + 1);
  if (!json.is_container()) return std::string(json.text());
  Container container(json);
  auto& children = container.children;
  const int64_t index = Locate(container, path[level].bytes(), level);
  const bool found = index >= 0 && index < std::ssize(children);
  std::string edited;
  if (level + 1 < path.size()) {
    if (found) children[index].value = edited = EditPath(JsonView(children[index].value), path, level + 1, edit, value);
  } else if (found && edit == Edit::kDelete) {
    children.erase(children.begin() + index);
  } else if (found && edit <= Edit::kReplaceOrAdd) {
    children[index].value = value;
  } else if (edit >= Edit::kReplaceOrAdd) {
    if (found && container.is_object) Throw(sqlstate::kBadParameter, "cannot replace existing key");
    const int64_t at =
        std::clamp<int64_t>(index + (found && edit == Edit::kInsertAfter ? 1 : 0), 0, std::ssize(children));
    children.insert(children.begin() + at, {std::string(path[level].bytes()), value});
  }
  return container.Close();
}

std::string EditDocument(JsonView json, Value path, Edit edit, Text value) {
  RequireContainer(json, edit == Edit::kDelete ? "delete path in" : "set path in");
  const bool nothing_to_change = edit <= Edit::kReplace && !JsonChildren(json).Next();
  if (path.bytes().empty() || nothing_to_change) return std::string(json.text());
  return EditPath(json, ReadArray(path), 0, edit, value);
}

struct Layout {
  bool strip_nulls = false;
  bool indent = false;
  Text comma = ", ";
  Text colon = ": ";
};

void Rewrite(JsonView json, const Layout& layout, int depth, std::string& out) {
  CheckJsonDepth(depth);
  std::string buffer;
  if (json.kind() == JsonKind::kString) return AppendJsonString(json.Unquote(buffer), out);
  out += json.is_container() ? json.text().substr(0, 1) : json.text();
  if (!json.is_container()) return;
  const auto new_line = [&](int level) {
    if (layout.indent) CheckGrowth(out.append("\n").append(4 * level, ' ').size());
  };
  const bool is_object = json.kind() == JsonKind::kObject;
  Text comma;
  for (JsonChildren child(json); child.Next();) {
    if (layout.strip_nulls && is_object && child.value().kind() == JsonKind::kNull) continue;
    out += std::exchange(comma, layout.comma);
    new_line(depth + 1);
    if (is_object) AppendJsonString(child.key(), out);
    Rewrite(child.value(), layout, depth + 1, out.append(is_object ? layout.colon : ""));
  }
  new_line(depth);
  out.push_back(json.text().back());
}

std::string Rewritten(JsonView json, const Layout& layout) {
  std::string out;
  Rewrite(json, layout, 0, out);
  return out;
}

}  // namespace

void AddJsonEditors(FunctionTable& table) {
  table.Add({
      {"||(jsonb, jsonb) jsonb", KernelOf<Concatenate>},
      {"-(jsonb, text) jsonb", KernelOf<DeleteKeys>},
      {"-(jsonb, text[]) jsonb", KernelOf<DeleteKeys>},
      {"-(jsonb, int4) jsonb", KernelOf<DeleteIndex>},
      {"#-(jsonb, text[]) jsonb",
       [](JsonView json, Value path) { return EditDocument(json, path, Edit::kDelete, ""); }},
      {"jsonb_set(jsonb_in jsonb, path text[], replacement jsonb, create_if_missing bool=true) jsonb",
       [](JsonView json, Value path, Text value, bool add) {
         return EditDocument(json, path, add ? Edit::kReplaceOrAdd : Edit::kReplace, value);
       }},
      {"jsonb_insert(jsonb_in jsonb, path text[], replacement jsonb, insert_after bool=false) jsonb",
       [](JsonView json, Value path, Text value, bool after) {
         return EditDocument(json, path, after ? Edit::kInsertAfter : Edit::kInsertBefore, value);
       }},
      {"jsonb_strip_nulls(jsonb) jsonb", [](JsonView json) { return Rewritten(json, {.strip_nulls = true}); }},
      {"json_strip_nulls(json) json",
       [](JsonView json) { return Rewritten(json, {.strip_nulls = true, .comma = ",", .colon = ":"}); }},
      {"jsonb_pretty(jsonb) text", [](JsonView json) { return Rewritten(json, {.indent = true, .comma = ","}); }},
  });
}

}  // namespace viewkeeper
