#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "service/cdc/base64.h"
#include "service/cdc/json_document.h"
#include "service/cdc/schema_registry.h"
#include "service/fetch/http_get.h"
#include "service/metrics/log.h"
#include "views/base/percent_encoding.h"
#include "views/value/json_form.h"
#include "views/value/text.h"

// cache file = {"schema": text, "references": [text, ...]}, in CACHE/HASH-OF-URL/ID.json

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstPause{100};
constexpr std::chrono::milliseconds kPauseMax{3000};
constexpr std::chrono::seconds kRequestPatience{10};
constexpr size_t kReplyBytesMax = 2 * kAvroTextBytesMax;  // The text is escaped once more.

// ".." would leave its folder.
std::string EscapeSegment(std::string_view text) { return PercentEncoded(text, text.starts_with('.') ? "-_" : "-_."); }

class RegistryClient : public SchemaRegistry {
 public:
  explicit RegistryClient(RegistryOptions options) : options_(std::move(options)), shown_url_(ShownUrl(options_.url)) {
    // Another registry gives the same ids to other schemas.
    cache_ =
        fs::path(options_.cache_folder) / fmt::format("{:016x}", XXH3_64bits(shown_url_.data(), shown_url_.size()));
  }

  AvroTexts Fetch(const std::string& id) override {
    const fs::path file = cache_ / (id + ".json");
    // A file that a crash has cut short is no JSON, and is replaced.
    if (Result<AvroTexts> cached = Catch([&] { return ReadCache(file); }); cached.ok()) return std::move(*cached);
    const Clock::time_point start = Clock::now();
    for (auto pause = kFirstPause;; pause = std::min(2 * pause, kPauseMax)) {
      was_refused_ = false;
      Result<AvroTexts> texts = Catch([&] { return Download(id); });
      const bool gives_up = options_.patience && (was_refused_ || Clock::now() - start >= *options_.patience);
      if (texts.ok() || texts.error().sqlstate != sqlstate::kIo || gives_up || is_interrupted_) {
        if (pause != kFirstPause) options_.on_outage(std::nullopt);
        if (texts.ok()) WriteCache(*texts, file);
        return std::move(texts).OrThrow();
      }
      options_.on_outage(texts.error());
      for (const auto end = Clock::now() + pause; Clock::now() < end && !is_interrupted_;) {
        std::this_thread::sleep_for(kFirstPause);
      }
    }
  }

  void SetInterrupted(bool is_interrupted) override { is_interrupted_ = is_interrupted; }

 private:
  AvroTexts Download(const std::string& id) {
    std::vector<std::string> paths = {(id.find('-') == std::string::npos ? "/schemas/ids/" : "/schemas/guids/") + id};
    std::vector<std::string> texts;
    size_t bytes = 0;
    JsonDocument document;
    while (texts.size() < paths.size()) {
      const JsonNode& reply = Get(paths[texts.size()], id, document);
      bytes += texts.emplace_back(reply.TextOf("schema")).size();
      if (const JsonNode* type = reply.Find("schemaType");
          type != nullptr && type->is_string() && type->text() != "AVRO") {
        Throw(MakeError(sqlstate::kNotSupported, "the record's schema {} is {}, not Avro", id, type->Excerpt())
                  .WithHint("have the connector write Avro, or JSON with Kafka Connect's own JsonConverter"));
      }
      const JsonNode* references = reply.Find("references");
      for (const JsonNode& reference : references != nullptr ? std::span(*references) : std::span<const JsonNode>()) {
        std::string path = fmt::format("/subjects/{}/versions/{}", EscapeSegment(reference.TextOf("subject")),
                                       EscapeSegment(reference.TextOf("version")));
        if (std::ranges::count(paths, path) == 0) paths.push_back(std::move(path));
        if (paths.size() > 1 + kAvroReferencesMax) break;
      }
      if (paths.size() > 1 + kAvroReferencesMax || bytes > kAvroTextBytesMax) {
        Throw(sqlstate::kLimitExceeded, "Avro schema {} is over the limit of {} references or {} MiB", id,
              kAvroReferencesMax, kAvroTextBytesMax >> 20);
      }
    }
    return {texts[0], {texts.begin() + 1, texts.end()}};
  }

  // An object with a "schema". No error quotes the reply, which might echo the request's credentials.
  const JsonNode& Get(const std::string& path, const std::string& id, JsonDocument& document) {
    HttpGet request{.url = options_.url + path,
                    .headers = {"Accept: application/vnd.schemaregistry.v1+json, application/json"},
                    .ca_file = options_.ca_file,
                    .cert_file = options_.cert_file,
                    .key_file = options_.key_file,
                    .patience = kRequestPatience,
                    .stop = &is_interrupted_};
    if (!options_.user.empty()) {
      request.headers.push_back("Authorization: Basic " + EncodeBase64(options_.user + ":" + options_.password));
    }
    std::string body;
    const Result<HttpReply> reply = viewkeeper::Fetch(request, [&](std::string_view bytes) {
      if (body.append(bytes).size() <= kReplyBytesMax) return;
      Throw(sqlstate::kLimitExceeded, "Avro schema {} is over the limit of {} MiB", id, kAvroTextBytesMax >> 20);
    });
    if (!reply.ok() && reply.error().sqlstate != sqlstate::kIo) Throw(reply.error());
    if (!reply.ok()) ThrowOutage(id, reply.error().message, "check --registry, and --registry-ca-file if it uses TLS");
    const int status = reply->status;
    // A proxy before a registry that is down may say 404 too, but not in the registry's words.
    if (status == 404 && reply->refusal.find("\"error_code\"") != std::string::npos &&
        reply->refusal.find("4040") != std::string::npos) {
      Throw(MakeError(sqlstate::kBadData, "the record names Avro schema {}, and {} has no {}", id, shown_url_, path)
                .WithHint("check that --registry names the one that the connector writes to, in Confluent's framing"));
    }
    was_refused_ = status < 500 && status != 408 && status != 429;
    if (status != 200) {
      ThrowOutage(id, fmt::format("{} answers with HTTP status {}", shown_url_, status),
                  status == 401 || status == 403 ? "check --registry-user and its password"
                                                 : "check the registry, and that --registry is the root of its API");
    }
    const Result<const JsonNode*> root = Catch([&] { return &document.Parse(body); });
    if (!root.ok() || (*root)->Find("schema") == nullptr) {
      ThrowOutage(id, shown_url_ + " answers with something else",
                  "--registry must be the root of a Confluent-compatible API; Apicurio's is under /apis/ccompat/");
    }
    return **root;
  }

  [[noreturn]] static void ThrowOutage(const std::string& id, const std::string& cause, std::string hint) {
    Throw(MakeError(sqlstate::kIo, "the schema registry does not give Avro schema {}: {}", id, cause)
              .WithHint(std::move(hint)));
  }

  static AvroTexts ReadCache(const fs::path& file) {
    JsonDocument document;
    const JsonNode& root = document.Parse(ReadSchemaFile(file, kReplyBytesMax));
    AvroTexts texts{std::string(root.TextOf("schema"))};
    if (const JsonNode* references = root.Find("references")) {
      for (const JsonNode& reference : *references) texts.references.emplace_back(reference.text());
    }
    return texts;
  }

  void WriteCache(const AvroTexts& texts, const fs::path& file) const {
    std::string json = "{\"schema\":";
    AppendJsonString(texts.schema, json);
    json += ",\"references\":[";
    for (const std::string& reference : texts.references) {
      if (&reference != texts.references.data()) json += ',';
      AppendJsonString(reference, json);
    }
    std::error_code fault;
    fs::create_directories(cache_, fault);
    if (!(std::ofstream(file, std::ios::binary) << json << "]}\n" << std::flush)) {
      Log(LogLevel::kWarning, "cannot write {}, so a restart will need the schema registry", file.string());
    }
  }

  const RegistryOptions options_;
  const std::string shown_url_;
  fs::path cache_;
  bool was_refused_ = false;  // The last answer will not change by itself.
  std::atomic<bool> is_interrupted_ = false;
};

}  // namespace

Result<std::unique_ptr<SchemaRegistry>> ConnectToRegistry(RegistryOptions options) {
  while (options.url.ends_with('/')) options.url.pop_back();
  if (!IsHttpUrl(ShownUrl(options.url)) || options.url.find_first_of("?#") != std::string::npos) {
    return MakeError(sqlstate::kBadParameter, "the registry's URL is malformed, or has a query")
        .WithHint("write it as in https://registry:8081, and give a password with --registry-password-file");
  }
  return std::unique_ptr<SchemaRegistry>(std::make_unique<RegistryClient>(std::move(options)));
}

}  // namespace viewkeeper
