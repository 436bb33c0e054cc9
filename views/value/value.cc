#include "views/value/value.h"

namespace viewkeeper {

// error value = SQLSTATE | ':' | message

Value Value::Failed(const Error& error, Arena& arena) {
  return FailedFromBytes(arena.Copy(error.sqlstate + ":" + error.message));
}

Error Value::error() const {
  const size_t colon = bytes().find(':');
  return Error{.sqlstate = std::string(bytes().substr(0, colon)), .message = std::string(bytes().substr(colon + 1))};
}

}  // namespace viewkeeper
