#include "service/cdc/wire_modes.h"

#include <openssl/evp.h>

#include <array>

#include "service/cdc/base64.h"
#include "views/value/binary_text.h"

namespace viewkeeper {

Placeholder::Placeholder(std::string_view bytes) : text(bytes), base64(EncodeBase64(bytes)) {
  // A UUID of version 3, as Java makes it from a name.
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr);
  digest[6] = (digest[6] & 0x0f) | 0x30;
  digest[8] = (digest[8] & 0x3f) | 0x80;
  AppendUuid(Value::Bytes({reinterpret_cast<const char*>(digest.data()), 16}), uuid);
}

}  // namespace viewkeeper
