#include "service/http/request_reader.h"

#include <gtest/gtest.h>

#include "service/http/route.h"

namespace viewkeeper {
namespace {

// What the requests in `text` come to when it arrives `step` bytes at a time.
std::string ReadAll(std::string_view text, size_t step) {
  RequestReader reader;
  HttpRequest request;
  Framing framing;
  std::string outcome;
  std::string input;
  try {
    for (size_t at = 0; at < text.size(); at += step) {
      std::string_view rest = input.append(text.substr(at, step));
      while (reader.Read(rest, request, framing)) {
        outcome += fmt::format("{} {} {};", request.target, request.Header("x-a"), framing.keeps_alive);
      }
      input.erase(0, input.size() - rest.size());
    }
  } catch (const HttpFailure& failure) {
    outcome += std::to_string(failure.status);
  }
  return outcome;
}

TEST(RequestReaderTest, ReadsTheSameHoweverTheBytesAreCut) {
  std::string many_headers = "GET / HTTP/1.1\r\n";
  for (size_t i = 0; i <= kHeadersMax; ++i) many_headers += "A: b\r\n";
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"GET /a HTTP/1.1\r\nX-A:  1 \r\n\r\nHEAD /b HTTP/1.0\r\n\r\nGET /c", "/a 1 true;/b  false;"},
           {"GET / HTTP/1.1\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", "/  false;"},
           {"POST / HTTP/1.1\r\n\r\n", "405"},
           {"GET / HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc", "413"},
           {"GET / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "413"},
           {"GET /a b HTTP/1.1\r\n\r\n", "400"},
           {many_headers + "\r\n", "431"},
       }) {
    for (const size_t step : {1, 7, 4096}) EXPECT_EQ(ReadAll(text, step), expected) << text << " by " << step;
  }
}

TEST(RequestReaderTest, LimitsTheWholeHead) {
  const std::string start = "GET /" + std::string(kHeadBytesMax / 2, 'a') + " HTTP/1.1\r\nX-B: ";
  const std::string padding(kHeadBytesMax - start.size() - 4, 'b');
  EXPECT_TRUE(ReadAll(start + padding + "\r\n\r\n", 5000).ends_with("true;"));
  EXPECT_EQ(ReadAll(start + padding + "b\r\n\r\n", 5000), "431");
}

}  // namespace
}  // namespace viewkeeper
