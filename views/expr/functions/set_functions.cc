#include <algorithm>

#include "views/expr/function_table.h"
#include "views/expr/functions/datetime_arithmetic.h"
#include "views/expr/functions/json_readers.h"
#include "views/expr/functions/strings.h"
#include "views/expr/overloads.h"
#include "views/value/array.h"
#include "views/value/key_codec.h"
#include "views/value/numeric.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

using Emit = absl::FunctionRef<void(RowView)>;

// A series is computed afresh for each change that touches it, so a slip in its bounds must not stall every view.
constexpr int64_t kSeriesRowsMax = 10'000'000;

bool HasNull(const SetFunction& function, const Value* args) {
  return std::any_of(args, args + function.args.size(), [](Value arg) { return arg.is_null(); });
}

void EmitOne(Value value, Emit emit) { emit({&value, 1}); }

// `next` gives NULL past the type's range.
void EmitSeries(const SetFunction& function, const Value* args, int direction, absl::FunctionRef<Value(Value)> next,
                Emit emit) {
  if (direction == 0) Throw(sqlstate::kBadParameter, "step size cannot equal zero");
  int64_t rows = 0;
  for (Value value = args[0]; !value.is_null() && Compare(function.columns[0].type, value, args[1]) * direction <= 0;
       value = next(value)) {
    if (++rows > kSeriesRowsMax)
      Throw(sqlstate::kLimitExceeded, "generate_series exceeds the limit of {} rows", kSeriesRowsMax);
    EmitOne(value, emit);
  }
}

int SignOf(__int128 number) { return number < 0 ? -1 : int{number > 0}; }

void IntegerSeries(const SetFunction& function, const Value* args, EvalContext&, Emit emit) {
  if (HasNull(function, args)) return;
  const auto next = [&](Value value) {
    int64_t sum = 0;
    return __builtin_add_overflow(value.as_int(), args[2].as_int(), &sum) ? Value() : Value::Int(sum);
  };
  EmitSeries(function, args, SignOf(args[2].as_int()), next, emit);
}

void NumericSeries(const SetFunction& function, const Value* args, EvalContext& context, Emit emit) {
  if (HasNull(function, args)) return;
  if (!std::all_of(args, args + 3, IsFiniteNumeric)) {
    Throw(sqlstate::kBadParameter, "the bounds and step of a series cannot be NaN or infinity");
  }
  EmitSeries(
      function, args, NumericSign(args[2]), [&](Value value) { return AddNumerics(value, args[2], context.arena); },
      emit);
}

void TimestampSeries(const SetFunction& function, const Value* args, EvalContext& context, Emit emit) {
  if (HasNull(function, args)) return;
  const Interval step = ReadInterval(args[2]);
  const TimeZone zone =
      function.columns[0].type.id == TypeId::kTimestampTz ? context.conventions.time_zone() : TimeZone();
  EmitSeries(
      function, args, SignOf(step.Span()),
      [&](Value value) { return Value::Int(AddInterval(value.as_int(), step, zone)); }, emit);
}

void Unnest(const SetFunction& function, const Value* args, EvalContext&, Emit emit) {
  if (args[0].is_null()) return;
  for (const Value element : Elements(args[0])) {
    if (function.args[0]->type.id != TypeId::kRecord) {
      EmitOne(element, emit);
    } else {
      emit(element.is_null() ? std::vector<Value>(function.columns.size()) : ReadArray(element));
    }
  }
}

void Subscripts(const SetFunction& function, const Value* args, EvalContext&, Emit emit) {
  if (HasNull(function, args) || args[1].as_int() != 1) return;
  const int64_t count = std::ssize(ReadArray(args[0]));
  for (int64_t index = 1; index <= count; ++index) EmitOne(Value::Int(index), emit);
}

void SplitToRows(const SetFunction& function, const Value* args, EvalContext&, Emit emit) {
  if (args[0].is_null()) return;
  for (const Value part : SplitText(args[0].bytes(), args[1], function.args.size() > 2 ? args[2] : Value()))
    EmitOne(part, emit);
}

JsonView Require(Text function, JsonView json, JsonKind kind) {
  if (json.kind() == kind) return json;
  if (kind == JsonKind::kArray && function.starts_with("jsonb_array")) {
    Throw(sqlstate::kBadParameter, "cannot extract elements from {}", json.is_container() ? "an object" : "a scalar");
  }
  Throw(sqlstate::kBadParameter, "cannot call {} on a non-{}", function, kind == JsonKind::kArray ? "array" : "object");
}

Value AsColumn(const Field& column, JsonView json, Arena& arena) {
  return column.type.id == TypeId::kText ? JsonAsText(json, arena) : Value::Bytes(json.text());
}

void JsonElements(const SetFunction& function, const Value* args, EvalContext& context, Emit emit) {
  if (args[0].is_null()) return;
  for (JsonChildren child(Require(function.name, JsonView(args[0].bytes()), JsonKind::kArray)); child.Next();) {
    EmitOne(AsColumn(function.columns[0], child.value(), context.arena), emit);
  }
}

// Keys, and values too if there is a column for them.
void JsonMembers(const SetFunction& function, const Value* args, EvalContext& context, Emit emit) {
  if (args[0].is_null()) return;
  for (JsonChildren child(Require(function.name, JsonView(args[0].bytes()), JsonKind::kObject)); child.Next();) {
    Value row[2] = {JsonAsText(child.quoted_key(), context.arena)};
    if (function.columns.size() > 1) row[1] = AsColumn(function.columns[1], child.value(), context.arena);
    emit({row, function.columns.size()});
  }
}

Value Populate(const Type& type, JsonView json, EvalContext& context) {
  if (json.kind() == JsonKind::kNull) return {};
  if (type.is_array && json.kind() != JsonKind::kString) {
    if (json.kind() != JsonKind::kArray) Throw(sqlstate::kBadText, "expected JSON array");
    std::vector<Value> elements;
    for (JsonChildren child(json); child.Next();) {
      if (child.value().kind() == JsonKind::kArray)
        Throw(sqlstate::kNotSupported, "arrays of arrays are not supported");
      elements.push_back(Populate(type.Element(), child.value(), context));
    }
    return MakeArray(elements, context.arena);
  }
  const bool is_json = type.Is(TypeId::kJson) || type.Is(TypeId::kJsonb);
  return ParseText(type, is_json ? json.text() : JsonAsText(json, context.arena).bytes(), context.conventions,
                   context.arena);
}

// A key that is missing takes its value from the record `base`, which may be NULL.
std::vector<Value> PopulateRow(Text function, const std::vector<Field>& fields, Value base, JsonView object,
                               EvalContext& context) {
  Require(function, object, JsonKind::kObject);
  std::vector<Value> row = base.is_null() ? std::vector<Value>(fields.size()) : ReadArray(base);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (const auto member = FindMember(object, fields[i].name)) row[i] = Populate(fields[i].type, *member, context);
  }
  return row;
}

void JsonRecord(const SetFunction& function, const Value* args, EvalContext& context, Emit emit) {
  emit(PopulateRow(function.name, function.columns, {}, JsonView(args[0].is_null() ? "{}" : args[0].bytes()), context));
}

// The array is the last argument, after any base record.
void JsonRecords(const SetFunction& function, const Value* args, EvalContext& context, Emit emit) {
  const size_t last = function.args.size() - 1;
  if (args[last].is_null()) return;
  for (JsonChildren child(Require(function.name, JsonView(args[last].bytes()), JsonKind::kArray)); child.Next();) {
    emit(PopulateRow(function.name, function.columns, last > 0 ? args[0] : Value(), child.value(), context));
  }
}

Value PopulateRecord(Value base, Value json, const Call& call) {
  if (json.is_null()) return base;
  return MakeArray(
      PopulateRow(call.expr.function->name, call.type(0).detail->fields, base, JsonView(json.bytes()), call.context),
      call.arena());
}

void CheckRowType(std::span<const ExprPtr> args) {
  const TypeDetail& row = *args[0]->type.detail;
  if (!row.name.empty() &&
      std::ranges::none_of(row.fields, [](const Field& field) { return field.type.id == TypeId::kRecord; }))
    return;
  Throw(MakeError(sqlstate::kNotSupported, "populating a record that is not a table's row is not supported")
            .WithHint("pass NULL::table, or use jsonb_to_record with a column definition list"));
}

}  // namespace

bool IsSetFunction(std::string_view name) {
  const std::span<const Overload> overloads = FunctionTable::Get().Find(name);
  return !overloads.empty() && overloads.front().definition.run != nullptr;
}

SetFunction ResolveSetFunction(const Resolver& resolver, std::string_view name, std::vector<ExprPtr> args,
                               std::vector<Field> declared_columns) {
  BoundCall call = BindCall(resolver, name, std::move(args));
  if (call.overload->definition.run == nullptr)
    Throw(sqlstate::kNotSupported, "function {} does not return rows", name);
  if (call.results.empty() == declared_columns.empty()) {
    Throw(sqlstate::kSyntaxError, "a column definition list is {} for functions returning \"record\"",
          call.results.empty() ? "required" : "only allowed");
  }
  SetFunction function{std::string(name), std::move(call.args), std::move(declared_columns),
                       call.overload->definition.run};
  for (size_t i = 0; i < call.results.size(); ++i) {
    const std::string& column = call.overload->results[i].name;
    function.columns.push_back({column.empty() ? function.name : column, call.results[i]});
  }
  if (call.results.size() == 1 && call.results[0].Is(TypeId::kRecord))
    function.columns = call.results[0].detail->fields;
  return function;
}

void AddSetFunctions(FunctionTable& table) {
  table.AddFor({"int4", "int8"}, {{"generate_series($, $, $=1) $", IntegerSeries}});
  table.AddFor({"timestamp", "timestamptz"}, {{"generate_series($, $, interval) $", TimestampSeries}});
  table.AddFor({"json", "jsonb"},
               {
                   {"$_array_elements($) value $", JsonElements},
                   {"$_array_elements_text($) value text", JsonElements},
                   {"$_each($) key text, value $", JsonMembers},
                   {"$_each_text($) key text, value text", JsonMembers},
                   {"$_object_keys($) text", JsonMembers},
                   {"$_to_record($) record", JsonRecord},
                   {"$_to_recordset($) record", JsonRecords},
                   Definition("$_populate_record(record, $) anyelement", KernelOf<PopulateRecord>)
                       .TakingNulls()
                       .CheckedBy(CheckRowType),
                   Definition("$_populate_recordset(record, $) anyelement", JsonRecords).CheckedBy(CheckRowType),
               });
  table.Add({
      {"generate_series(numeric, numeric, numeric=1) numeric", NumericSeries},
      {"generate_subscripts(anyarray, int4) int4", Subscripts},
      {"unnest(anyarray) anyelement", Unnest},
      {"string_to_table(text, text) text", SplitToRows},
      {"string_to_table(text, text, text) text", SplitToRows},
  });
}

}  // namespace viewkeeper
