#include "service/http/request_reader.h"

#include <absl/strings/ascii.h>

#include <boost/beast/http/basic_parser.hpp>

#include "service/http/route.h"

namespace viewkeeper {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

[[noreturn]] void RefuseLargeHead() {
  throw HttpFailure{431, MakeError(sqlstate::kLimitExceeded, "the URL and headers exceed {} bytes or {} lines",
                                   kHeadBytesMax, kHeadersMax)
                             .WithHint("ask for fewer keys at a time")};
}

}  // namespace

// Fills an HttpRequest directly, and stops at the end of the headers.
class RequestReader::Parser final : public http::basic_parser<true> {
 public:
  Parser(HttpRequest& request, Framing& framing) : request_(request), framing_(framing) {
    request.headers.clear();
    framing = {};
    header_limit(2 * kHeadBytesMax);  // Beast counts only one call's bytes.
    body_limit(UINT64_MAX);
  }

 private:
  void on_request_impl(http::verb method, Text /*name*/, Text target, int version, error_code& /*code*/) override {
    if (method != http::verb::get && method != http::verb::head) {
      throw HttpFailure{
          405,
          MakeError(sqlstate::kNotSupported, "views are read-only").WithHint("use GET; write to the source database")};
    }
    request_.target.assign(target.data(), target.size());
    framing_ = {.is_http_1_0 = version == 10, .is_head = method == http::verb::head};
  }

  void on_field_impl(http::field /*field*/, Text name, Text value, error_code& /*code*/) override {
    if (request_.headers.size() == kHeadersMax) RefuseLargeHead();
    absl::AsciiStrToLower(&request_.headers.emplace_back(name, value).first);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, error_code& /*code*/) override {}
  void on_header_impl(error_code& /*code*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, error_code& /*code*/) override {}
  size_t on_body_impl(Text /*body*/, error_code& /*code*/) override { return 0; }
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, error_code& /*code*/) override {}
  size_t on_chunk_body_impl(uint64_t /*remain*/, Text /*body*/, error_code& /*code*/) override { return 0; }
  void on_finish_impl(error_code& /*code*/) override {}

  HttpRequest& request_;
  Framing& framing_;
};

RequestReader::RequestReader() : parser_(std::make_unique<std::optional<Parser>>()) {}
RequestReader::~RequestReader() = default;

bool RequestReader::Read(std::string_view& input, HttpRequest& request, Framing& framing) {
  if (input.empty()) return false;
  Parser& parser = *parser_ ? **parser_ : parser_->emplace(request, framing);
  const size_t shown = std::min(input.size(), kHeadBytesMax - head_bytes_);
  const bool is_at_limit = head_bytes_ + shown == kHeadBytesMax;
  error_code code;
  const size_t taken = parser.put(boost::asio::const_buffer(input.data(), shown), code);
  input.remove_prefix(taken);
  head_bytes_ += taken;
  if (code == http::error::need_more) return is_at_limit ? (RefuseLargeHead(), false) : false;
  if (code) {
    throw HttpFailure{400, MakeError(sqlstate::kProtocolViolation, "the request is not HTTP/1.1: {}", code.message())
                               .WithHint("percent-encode spaces in the URL; https:// needs --tls-cert-file")};
  }
  if (!parser.is_done() || !request.Header("transfer-encoding").empty()) {
    throw HttpFailure{413,
                      MakeError(sqlstate::kLimitExceeded, "the request has a body").WithHint("no request needs one")};
  }
  framing.keeps_alive = parser.keep_alive();
  parser_->reset();
  head_bytes_ = 0;
  return true;
}

}  // namespace viewkeeper
