#include "service/http/openapi.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <initializer_list>

#include "service/http/json_writer.h"
#include "service/metrics/freshness.h"

namespace viewkeeper {
namespace {

using Names = std::initializer_list<std::string_view>;

struct CommonParameter {
  std::string_view name;
  std::string_view in;
  std::string_view type;
  std::string_view description;
};

constexpr CommonParameter kCommonParameters[] = {
    {"select", "query", "string", "The members to return, as in id,alias:column,document->>member"},
    {"order", "query", "string", "An order that the key or an index gives, as in status,id.desc"},
    {"limit", "query", "integer", "The most rows to return"},
    {"after", "query", "string", "Where the page starts, from the previous page's Link header"},
    {"or", "query", "string", "Conditions of which one must hold, as in (status.eq.NEW,total.gt.10)"},
    {"and", "query", "string", "Conditions that must all hold"},
    {"max_staleness", "query", "string", "Answer 503 if the views may be staler than this, as in 500ms"},
    {"after_tx", "query", "string", "Wait until the source transaction with this id is applied, or answer 504"},
    {"after_tx_timeout", "query", "string", "How long to wait for it, as in 500ms. The default is 5s"},
    {"If-None-Match", "header", "string", "Answer 304 if the response still has this ETag"},
    {"from", "query", "string", "Where the feed starts: snapshot, now, or the id of an event"},
    {"commits", "query", "string", "With true, an event named commit marks where the changes add up to a commit"},
    {"Last-Event-ID", "header", "string", "Resume after this event"},
};

// OpenAPI takes few characters in its own names, so the others are spelled as -XX.
std::string Identifier(std::string_view name) {
  std::string text;
  for (const char c : name) {
    text += absl::ascii_isalnum(c) || c == '_' ? std::string(1, c) : fmt::format("-{:02X}", static_cast<uint8_t>(c));
  }
  return text;
}

std::string UrlSegment(std::string_view name) {
  std::string text = Identifier(name);
  std::ranges::replace(text, '-', '%');
  return text;
}

// How a filter names the column.
std::string FilterName(const std::string& column) {
  const bool is_taken = column == "offset" || std::ranges::count(kCommonParameters, column, &CommonParameter::name) > 0;
  if (!is_taken && Identifier(column) == column) return column;
  std::string quoted = "\"";
  for (const char c : column) quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return quoted + '"';
}

class Description {
 public:
  explicit Description(std::string& out) : json_(out) {}

  void Write(std::span<const ViewInfo> views, bool asks_for_token) {
    json_.Open('{').Key("openapi").String("3.1.0");
    Object("info").Key("title").String("viewkeeper").Key("version").String("1").Close('}');
    if (asks_for_token)
      json_.Key("security").Open('[').Open('{').Key("token").Open('[').Close(']').Close('}').Close(']');
    Object("paths");
    WriteServicePaths();
    for (const ViewInfo& view : views) WriteViewPaths(view);
    json_.Close('}');
    Object("components");
    Object("securitySchemes");
    Object("token").Key("type").String("http").Key("scheme").String("bearer").Close('}').Close('}');
    WriteCommonParameters();
    WriteErrorResponse();
    Object("schemas");
    for (const ViewInfo& view : views) WriteRowSchema(view);
    json_.Close('}').Close('}').Close('}');
  }

 private:
  JsonWriter& Object(std::string_view key) { return json_.Key(key).Open('{'); }

  void Reference(std::string_view kind, std::string_view name) {
    json_.Open('{').Key("$ref").String(fmt::format("#/components/{}/{}", kind, name)).Close('}');
  }

  void Types(Names types) {
    json_.Key("type").Open('[');
    for (const std::string_view type : types) json_.String(type);
    json_.Close(']');
  }

  void Parameter(std::string_view name, std::string_view in, std::string_view type, std::string_view description) {
    json_.Open('{').Key("name").String(name).Key("in").String(in).Key("description").String(description);
    json_.Key("required").Scalar(in == "path");
    Object("schema").Key("type").String(type).Close('}').Close('}');
  }

  // Leaves the list of parameters open.
  void BeginGet(std::string_view path, std::string_view id, std::string_view summary, Names common,
                bool is_open = false) {
    Object(path);
    Object("get").Key("operationId").String(id).Key("summary").String(summary);
    if (is_open) json_.Key("security").Open('[').Close(']');
    json_.Key("parameters").Open('[');
    for (const std::string_view name : common) Reference("parameters", name);
  }

  // Leaves the content of status 200 open.
  void BeginResponses(Names headers) {
    json_.Close(']');
    Object("responses").Key("default");
    Reference("responses", "Error");
    if (std::ranges::count(headers, "ETag") > 0) Object("304").Key("description").String("Not modified").Close('}');
    Object("200").Key("description").String("OK");
    Object("headers");
    for (const std::string_view name : headers) {
      Object(name);
      Object("schema").Key("type").String("string").Close('}').Close('}');
    }
    json_.Close('}');
    Object("content");
  }

  void EndGet() { json_.Close('}').Close('}').Close('}').Close('}').Close('}'); }

  void EndGetWithAny(std::string_view media_type) {
    BeginResponses({});
    Object(media_type).Close('}');
    EndGet();
  }

  void RowContent(std::string_view media_type, const std::string& id, bool is_array) {
    Object(media_type).Key("schema");
    if (is_array) json_.Open('{').Key("type").String("array").Key("items");
    Reference("schemas", id);
    if (is_array) json_.Close('}');
    json_.Close('}');
  }

  void WriteServicePaths() {
    BeginGet("/v1/views", "status", "The views, and the state of the service", {});
    EndGetWithAny("application/json");
    BeginGet("/v1/skipped", "skipped", "The latest records that were skipped", {});
    EndGetWithAny("application/json");
    BeginGet("/v1/backup", "backup", "A backup of the last commit", {});
    EndGetWithAny("application/octet-stream");
    BeginGet("/metrics", "metrics", "Prometheus metrics", {});
    EndGetWithAny("text/plain");
    BeginGet("/healthz", "health", "Whether the process serves", {}, true);
    EndGetWithAny("application/json");
    BeginGet("/readyz", "readiness", "Whether readers should be sent here", {}, true);
    EndGetWithAny("application/json");
  }

  void WriteViewPaths(const ViewInfo& view) {
    const std::string id = Identifier(view.name);
    const std::string base = "/v1/views/" + UrlSegment(view.name);
    BeginGet(base + "/rows", "list_" + id, "Rows of " + view.name,
             {"select", "order", "limit", "after", "or", "and", "max_staleness", "after_tx", "after_tx_timeout",
              "If-None-Match"});
    for (const Field& column : view.columns) {
      Parameter(FilterName(column.name), "query", "string", "A filter, such as eq.VALUE, on a " + column.type.Name());
    }
    BeginResponses({kFreshnessHeader, "ETag", "Link"});
    RowContent("application/json", id, true);
    RowContent("application/x-ndjson", id, false);
    EndGet();
    BeginGet(base + "/changes", "follow_" + id, "Changes of " + view.name, {"from", "commits", "Last-Event-ID"});
    EndGetWithAny("text/event-stream");
    if (!view.key || view.key->empty()) return;

    std::string key_path;
    for (const uint32_t column : *view.key) key_path += fmt::format("/{{{}}}", Identifier(view.columns[column].name));
    BeginGet(base + "/rows" + key_path, "get_" + id, "A row of " + view.name,
             {"select", "max_staleness", "after_tx", "after_tx_timeout", "If-None-Match"});
    KeyParameters(view);
    BeginResponses({kFreshnessHeader, "ETag"});
    RowContent("application/json", id, false);
    EndGet();
    BeginGet(base + "/history" + key_path, "history_" + id, "A row's versions, if history is on",
             {"limit", "after_tx", "after_tx_timeout"});
    KeyParameters(view);
    Parameter("order", "query", "string", "asc or desc");
    Parameter("after", "query", "integer", "The version after which the page starts");
    EndGetWithAny("application/json");
  }

  void KeyParameters(const ViewInfo& view) {
    for (const uint32_t column : *view.key) {
      const Field& field = view.columns[column];
      Parameter(Identifier(field.name), "path", "string", fmt::format("A {}, or @null", field.type.Name()));
    }
  }

  void WriteCommonParameters() {
    Object("parameters");
    for (const auto& [name, in, type, description] : kCommonParameters) {
      json_.Key(name);
      Parameter(name, in, type, description);
    }
    json_.Close('}');
  }

  void WriteErrorResponse() {
    Object("responses");
    Object("Error").Key("description").String("An SQLSTATE, the cause, what to do, and where the fault lies");
    Object("content");
    Object("application/json");
    Object("schema").Key("type").String("object");
    Object("properties");
    for (const std::string_view name : {"code", "cause", "hint", "place"}) {
      Object(name);
      name == "code" || name == "cause" ? Types({"string"}) : Types({"string", "null"});
      json_.Close('}');
    }
    json_.Close('}').Close('}').Close('}').Close('}').Close('}').Close('}');
  }

  // No member is required, since `select` may leave it out.
  void WriteRowSchema(const ViewInfo& view) {
    Object(Identifier(view.name)).Key("title").String(view.name).Key("type").String("object");
    WriteProperties(view.columns);
    json_.Close('}');
  }

  void WriteProperties(std::span<const Field> fields) {
    Object("properties");
    for (const Field& field : fields) {
      json_.Key(field.name);
      WriteValueSchema(field.type);
    }
    json_.Close('}');
  }

  void WriteValueSchema(const Type& type) {
    json_.Open('{').Key("description").String(type.Name());
    if (type.is_array) {
      Types({"array", "null"});
      json_.Key("items");
      WriteValueSchema(type.Element());
    } else if (type.IsInteger()) {
      Types({"integer", "null"});
      json_.Key("format").String(type.Is(TypeId::kInt8) ? "int64" : "int32");
    } else if (type.Is(TypeId::kNumeric) || type.Is(TypeId::kFloat4) || type.Is(TypeId::kFloat8)) {
      Types({"number", "string", "null"});
      json_.Key("pattern").String("^(NaN|-?Infinity)$");
    } else if (type.Is(TypeId::kRecord)) {
      Types({"object", "null"});
      WriteProperties(type.detail->fields);
    } else if (!type.Is(TypeId::kJson) && !type.Is(TypeId::kJsonb)) {
      Types({type.Is(TypeId::kBool) ? "boolean" : "string", "null"});
    }
    if (type.Is(TypeId::kEnum)) {
      json_.Key("enum").Open('[');
      for (const std::string& label : type.detail->labels) json_.String(label);
      json_.Null().Close(']');
    }
    json_.Close('}');
  }

  JsonWriter json_;
};

}  // namespace

HttpResponse OpenApi(const ApiCall& call) {
  HttpResponse response;
  Description(response.body).Write(call.Read().views(), call.site.asks_for_token);
  response.body.push_back('\n');
  return response;
}

}  // namespace viewkeeper
