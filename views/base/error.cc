#include "views/base/error.h"

namespace viewkeeper {

Error Error::WithHint(std::string text) && {
  hint = std::move(text);
  return std::move(*this);
}

Error Error::At(std::string text) && {
  if (place.empty()) place = std::move(text);
  return std::move(*this);
}

std::string Error::ToString() const {
  std::string text = place.empty() ? message : place + ": " + message;
  if (!hint.empty()) text += "\nhint: " + hint;
  return text;
}

void Throw(Error error) { throw Failure(std::move(error)); }

}  // namespace viewkeeper
