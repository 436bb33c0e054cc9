#include "views/base/bytes.h"

#include "views/base/error.h"

namespace viewkeeper {

std::string PrefixEnd(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (!end.empty()) end.back() = static_cast<char>(static_cast<uint8_t>(end.back()) + 1);
  return end;
}

void ByteReader::Truncated() { Throw(sqlstate::kCorruption, "a stored value ends early"); }

}  // namespace viewkeeper
