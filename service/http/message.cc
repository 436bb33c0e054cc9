#include "service/http/message.h"

#include "service/http/json_writer.h"

namespace viewkeeper {

std::string_view HttpRequest::Header(std::string_view lower_case_name) const {
  for (const auto& [name, value] : headers) {
    if (name == lower_case_name) return value;
  }
  return {};
}

HttpResponse ErrorResponse(int status, const Error& error) {
  HttpResponse response{.status = status};
  JsonWriter(response.body).Fault(error);
  response.body.push_back('\n');
  return response;
}

}  // namespace viewkeeper
