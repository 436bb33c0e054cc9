#include "service/http/message.h"

#include "service/http/json_writer.h"

namespace viewkeeper {

HttpResponse ErrorResponse(int status, const Error& error) {
  HttpResponse response{.status = status};
  JsonWriter(response.body).Fault(error);
  response.body.push_back('\n');
  return response;
}

}  // namespace viewkeeper
