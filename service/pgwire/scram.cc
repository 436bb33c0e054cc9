#include "service/pgwire/scram.h"

#include <absl/strings/escaping.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <unicode/unistr.h>
#include <unicode/usprep.h>

#include "service/pgwire/message.h"
#include "views/base/check.h"
#include "views/value/text.h"

namespace viewkeeper::pgwire {
namespace {

constexpr int kIterations = 4096;  // PostgreSQL's. The client repeats them at every login.
constexpr size_t kNonceBytes = 18;
constexpr int32_t kNormalisedGrowthMax = 18;  // Of one character, under NFKC.

const unsigned char* Unsigned(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* Writable(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

std::string Hash(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  CHECK(SHA256(Unsigned(bytes), bytes.size(), Writable(digest)) != nullptr, "OpenSSL could not hash");
  return digest;
}

std::string Sign(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  CHECK(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), Unsigned(bytes), bytes.size(), Writable(digest),
             nullptr) != nullptr,
        "OpenSSL could not sign");
  return digest;
}

[[noreturn]] void Malformed(std::string_view why) {
  Throw(sqlstate::kProtocolViolation, "malformed SCRAM message: {}", why);
}

// Removes "NAME=VALUE", and the comma after it if there is one.
std::string_view TakeAttribute(std::string_view& rest, char name) {
  if (!Consume(rest, std::string{name, '='})) Malformed(fmt::format("expected the attribute {}", name));
  const std::string_view value = rest.substr(0, rest.find(','));
  rest.remove_prefix(value.size());
  Consume(rest, ",");
  return value;
}

}  // namespace

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  CHECK(RAND_bytes(Writable(bytes), static_cast<int>(count)) == 1, "OpenSSL has no random bytes");
  return bytes;
}

std::string RandomNonce() { return absl::Base64Escape(RandomBytes(kNonceBytes)); }

std::string SaslPrepare(const std::string& password) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUStringPrepProfilePointer profile(usprep_openByType(USPREP_RFC4013_SASLPREP, &status));
  // Bytes that are not UTF-8 become U+FFFD, which is prohibited.
  const icu::UnicodeString given = icu::UnicodeString::fromUTF8(password);
  std::u16string prepared(static_cast<size_t>(given.length()) * kNormalisedGrowthMax, u'\0');
  const int32_t size = usprep_prepare(profile.getAlias(), given.getBuffer(), given.length(), prepared.data(),
                                      static_cast<int32_t>(prepared.size()), USPREP_DEFAULT, nullptr, &status);
  if (U_FAILURE(status) || size == 0) return password;
  std::string text;
  return icu::UnicodeString(prepared.data(), size).toUTF8String(text);
}

std::string ChannelBindingOf(const TlsContext& tls) {
  X509* certificate = SSL_CTX_get0_certificate(tls.get());
  int hash = NID_undef;
  X509_get_signature_info(certificate, &hash, nullptr, nullptr, nullptr);
  if (hash == NID_undef) return "";
  const EVP_MD* method = EVP_get_digestbynid(hash == NID_md5 || hash == NID_sha1 ? NID_sha256 : hash);
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  return X509_digest(certificate, method, Writable(digest), &size) == 1 ? digest.substr(0, size) : "";
}

ScramVerifier::ScramVerifier(const Secret& password, std::string salt_bytes) : salt(std::move(salt_bytes)) {
  const std::string prepared = SaslPrepare(password.Reveal());
  std::string salted(SHA256_DIGEST_LENGTH, '\0');
  CHECK(PKCS5_PBKDF2_HMAC(prepared.data(), static_cast<int>(prepared.size()), Unsigned(salt),
                          static_cast<int>(salt.size()), kIterations, EVP_sha256(), SHA256_DIGEST_LENGTH,
                          Writable(salted)) == 1,
        "OpenSSL could not derive a key");
  stored_key = Hash(Sign(salted, "Client Key"));
  server_key = Sign(salted, "Server Key");
}

std::string ScramExchange::Challenge(std::string_view mechanism, std::string_view client_first,
                                     std::string_view server_nonce) {
  const bool binds = mechanism == kScramPlus && !binding_.empty();
  if (!binds && mechanism != kScram) Throw(sqlstate::kProtocolViolation, "client selected an invalid SASL mechanism");
  std::string_view rest = client_first;
  if (binds) {
    if (TakeAttribute(rest, 'p') != "tls-server-end-point") Malformed("unsupported kind of channel binding");
  } else if (Consume(rest, "y,")) {
    // The client would have bound the channel, so something on the way has hidden the offer.
    if (!binding_.empty()) Throw(sqlstate::kNotAuthorized, "SCRAM channel binding negotiation error");
  } else if (!Consume(rest, "n,")) {
    Malformed("the channel binding flag does not suit the mechanism");
  }
  if (!Consume(rest, ",")) Throw(sqlstate::kNotSupported, "SCRAM's authorization identity is not supported");
  const std::string_view bare = rest;
  std::string channel(client_first.substr(0, client_first.size() - bare.size()));
  expected_channel_ = absl::Base64Escape(binds ? channel.append(binding_) : channel);

  TakeAttribute(rest, 'n');  // The user is that of the startup message.
  nonce_ = std::string(TakeAttribute(rest, 'r')).append(server_nonce);
  std::string server_first = fmt::format("r={},s={},i={}", nonce_, absl::Base64Escape(verifier_.salt), kIterations);
  transcript_ = fmt::format("{},{},", bare, server_first);
  return server_first;
}

std::optional<std::string> ScramExchange::Verify(std::string_view client_final) const {
  const size_t proof_at = client_final.rfind(",p=");
  std::string key;
  if (proof_at == std::string_view::npos ||
      !absl::Base64Unescape(std::string(client_final.substr(proof_at + 3)), &key) ||
      key.size() != SHA256_DIGEST_LENGTH) {
    Malformed("expected a proof");
  }
  std::string_view rest = client_final.substr(0, proof_at);
  const std::string signed_text = transcript_ + std::string(rest);
  if (TakeAttribute(rest, 'c') != expected_channel_)
    Throw(sqlstate::kNotAuthorized, "SCRAM channel binding check failed");
  if (TakeAttribute(rest, 'r') != nonce_) Malformed("the nonce does not match");

  const std::string signature = Sign(verifier_.stored_key, signed_text);
  for (size_t i = 0; i < key.size(); ++i) key[i] = static_cast<char>(key[i] ^ signature[i]);
  if (CRYPTO_memcmp(Hash(key).data(), verifier_.stored_key.data(), SHA256_DIGEST_LENGTH) != 0) return std::nullopt;
  return "v=" + absl::Base64Escape(Sign(verifier_.server_key, signed_text));
}

}  // namespace viewkeeper::pgwire
