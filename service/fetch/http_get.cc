#include "service/fetch/http_get.h"

#include <curl/curl.h>
#include <strings.h>

#include <array>
#include <memory>

namespace viewkeeper {
namespace {

constexpr size_t kRefusalBytesMax = 64 << 10;
constexpr long kConnectionsKept = 64;
constexpr long kReceiveBufferBytes = 256 << 10;

struct Transfer {
  const HttpGet& request;
  absl::FunctionRef<void(std::string_view)> receive;
  CURL* handle;
  HttpReply reply;
  Status received;

  void NoteStatus() {
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    reply.status = static_cast<int>(status);
  }
};

size_t OnBytes(char* data, size_t /*one*/, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  transfer.NoteStatus();
  if (transfer.reply.status != 200) {
    transfer.reply.refusal.append(data, std::min(size, kRefusalBytesMax - transfer.reply.refusal.size()));
    return transfer.reply.refusal.size() < kRefusalBytesMax ? size : CURL_WRITEFUNC_ERROR;
  }
  transfer.received = Catch([&] { transfer.receive({data, size}); });
  return transfer.received.ok() ? size : CURL_WRITEFUNC_ERROR;
}

int OnProgress(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  const std::atomic<bool>* stop = static_cast<Transfer*>(context)->request.stop;
  return stop != nullptr && *stop ? 1 : 0;
}

void Configure(Transfer& transfer) {
  const HttpGet& request = transfer.request;
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(transfer.handle, option, value); };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_PROXY, "");
  set(CURLOPT_MAXCONNECTS, kConnectionsKept);
  set(CURLOPT_USERAGENT, "viewkeeper");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(request.patience.count()));
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.patience.count()));
  if (!request.ca_file.empty()) {
    set(CURLOPT_CAINFO, request.ca_file.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (!request.cert_file.empty()) set(CURLOPT_SSLCERT, request.cert_file.c_str());
  if (!request.key_file.empty()) set(CURLOPT_SSLKEY, request.key_file.c_str());
  set(CURLOPT_WRITEFUNCTION, &OnBytes);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, &OnProgress);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);
}

}  // namespace

Result<HttpReply> Fetch(const HttpGet& request, absl::FunctionRef<void(std::string_view)> receive) {
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  std::array<char, CURL_ERROR_SIZE> why{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  for (const std::string& header : request.headers) headers.reset(curl_slist_append(headers.release(), header.c_str()));
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> kept(curl_easy_init(), curl_easy_cleanup);
  // Its options point into this call.
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(kept.get(), curl_easy_reset);
  Transfer transfer{request, receive, handle.get()};
  Configure(transfer);
  curl_easy_setopt(handle.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle.get(), CURLOPT_ERRORBUFFER, why.data());
  const CURLcode code = curl_easy_perform(handle.get());
  RETURN_IF_ERROR(transfer.received);
  if (code != CURLE_OK && transfer.reply.refusal.empty()) {
    return MakeError(sqlstate::kIo, "cannot get {}: {}", ShownUrl(request.url),
                     why[0] != 0 ? why.data() : curl_easy_strerror(code));
  }
  transfer.NoteStatus();
  for (const std::string& name : request.wanted_headers) {
    curl_header* header = nullptr;
    if (curl_easy_header(handle.get(), name.c_str(), 0, CURLH_HEADER, -1, &header) == CURLHE_OK)
      transfer.reply.headers.emplace_back(name, header->value);
  }
  return transfer.reply;
}

bool IsHttpUrl(std::string_view text) {
  const auto has = [&](std::string_view scheme) {
    return text.size() >= scheme.size() && strncasecmp(text.data(), scheme.data(), scheme.size()) == 0;
  };
  return has("http://") || has("https://");
}

std::string ShownUrl(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
  if (curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "the malformed URL";
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT})
    curl_url_set(parts.get(), part, nullptr, 0);
  char* text = nullptr;
  curl_url_get(parts.get(), CURLUPART_URL, &text, 0);
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
  return text != nullptr ? text : "";
}

}  // namespace viewkeeper
