#include "service/access/access.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <array>

namespace viewkeeper {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::array<unsigned char, SHA256_DIGEST_LENGTH> Digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

Owned<BIO> Reading(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

// OpenSSL would otherwise ask for one at the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Error Refusal(std::string_view what, std::string hint) {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return MakeError(sqlstate::kBadParameter, "{}: {}", what, reason != nullptr ? reason : "it is empty")
      .WithHint(std::move(hint));
}

}  // namespace

// Digests have one length, so the secret's does not show either.
bool Secret::Matches(std::string_view guess) const {
  return CRYPTO_memcmp(Digest(guess).data(), Digest(text_).data(), SHA256_DIGEST_LENGTH) == 0;
}

Result<TlsContext> MakeTlsContext(std::string_view chain, const Secret& key) {
  const TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);  // Tickets do the same in no memory.

  const Owned<BIO> certificates = Reading(chain);
  const auto next = [&] {
    return Owned<X509>(PEM_read_bio_X509(certificates.get(), nullptr, NoPassphrase, nullptr), X509_free);
  };
  const Owned<X509> own = next();
  bool is_usable = own && SSL_CTX_use_certificate(context.get(), own.get()) == 1;
  while (const Owned<X509> issuer = is_usable ? next() : Owned<X509>(nullptr, X509_free)) {
    is_usable = SSL_CTX_add1_chain_cert(context.get(), issuer.get()) == 1;
  }
  if (!is_usable || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Refusal("the TLS certificate cannot be used", "give it as PEM, followed by its issuers' certificates");
  }
  ERR_clear_error();

  const Owned<EVP_PKEY> private_key(
      PEM_read_bio_PrivateKey(Reading(key.Reveal()).get(), nullptr, NoPassphrase, nullptr), EVP_PKEY_free);
  if (!private_key || SSL_CTX_use_PrivateKey(context.get(), private_key.get()) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Refusal("the TLS key cannot be used", "give the certificate's own key, as PEM with no passphrase");
  }
  return context;
}

}  // namespace viewkeeper
