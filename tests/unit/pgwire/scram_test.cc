#include "service/pgwire/scram.h"

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

namespace viewkeeper::pgwire {
namespace {

// The exchange of RFC 7677, section 3.
constexpr std::string_view kClientFirst = "n,,n=user,r=rOprNGfwEbeRWgbNEkqO";
constexpr std::string_view kServerNonce = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
constexpr std::string_view kClientFinal =
    "c=biws,r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";

ScramVerifier VerifierOf(const std::string& password) {
  std::string salt;
  absl::Base64Unescape("W22ZaJ0SNY7soEsUEjb6gQ==", &salt);
  return {Secret(password), salt};
}

TEST(ScramTest, FollowsTheExampleOfTheStandard) {
  const ScramVerifier verifier = VerifierOf("pencil");
  ScramExchange exchange(verifier, "");
  EXPECT_EQ(exchange.Challenge(kScram, kClientFirst, kServerNonce),
            "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
  EXPECT_EQ(exchange.Verify(kClientFinal), "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
}

TEST(ScramTest, RefusesAnotherPassword) {
  const ScramVerifier verifier = VerifierOf("Pencil");
  ScramExchange exchange(verifier, "");
  exchange.Challenge(kScram, kClientFirst, kServerNonce);
  EXPECT_EQ(exchange.Verify(kClientFinal), std::nullopt);
}

TEST(ScramTest, RefusesMessagesThatBreakTheRules) {
  struct Case {
    std::string_view binding, mechanism, first, server_nonce, last, complaint;
  };
  const ScramVerifier verifier = VerifierOf("pencil");
  constexpr std::string_view kBound = "p=tls-server-end-point,,n=user,r=rOprNGfwEbeRWgbNEkqO";
  for (const Case& test : std::vector<Case>{
           {"", kScram, kClientFirst, "another", kClientFinal, "nonce"},
           {"", kScram, kClientFirst, kServerNonce, "c=biws,r=x", "proof"},
           {"", kScram, kClientFirst, kServerNonce, "c=biws,r=x,p=AAAA", "proof"},
           {"", kScram, "", "", "", "flag"},
           {"", kScram, "n,a=admin,n=,r=x", "", "", "identity"},
           {"", kScram, "n,,m=x,n=,r=x", "", "", "attribute n"},
           {"", kScramPlus, kBound, "", "", "mechanism"},
           {"hash", kScram, kBound, "", "", "flag"},
           {"hash", kScram, "y,,n=,r=x", "", "", "negotiation"},
           {"hash", kScramPlus, kClientFirst, "", "", "attribute p"},
           {"hash", kScramPlus, "p=tls-unique,,n=,r=x", "", "", "kind of channel binding"},
           {"hash", kScramPlus, kBound, kServerNonce, kClientFinal, "binding check failed"},
       }) {
    ScramExchange exchange(verifier, test.binding);
    const Status status = Catch([&] {
      exchange.Challenge(test.mechanism, test.first, test.server_nonce);
      std::ignore = exchange.Verify(test.last);
    });
    ASSERT_FALSE(status.ok()) << test.complaint;
    EXPECT_NE(status.error().message.find(test.complaint), std::string::npos) << status.error().message;
  }
}

TEST(ScramTest, PreparesPasswords) {
  EXPECT_EQ(SaslPrepare("I\u00adX"), "IX");
  EXPECT_EQ(SaslPrepare("\u2168"), "IX");
  EXPECT_EQ(SaslPrepare("a\u00a0e\u0301"), "a \u00e9");
  for (const char* kept : {"USER", "\u2168\a", "\u2168\xff", "\u00ad", "\u06271"}) EXPECT_EQ(SaslPrepare(kept), kept);
}

}  // namespace
}  // namespace viewkeeper::pgwire
