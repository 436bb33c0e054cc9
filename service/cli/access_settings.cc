#include "service/cli/access_settings.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdlib>

#include "service/cli/files.h"

namespace viewkeeper {
namespace {

constexpr Setting kTokenFile{.name = "token-file",
                             .value_name = "FILE",
                             .help = "Holds the bearer token that HTTP asks for; or set VIEWKEEPER_TOKEN",
                             .is_path = true};
constexpr Setting kPgUser{.name = "pg-user",
                          .value_name = "NAME",
                          .help = "The user to whom the password belongs",
                          .default_value = "viewkeeper"};
constexpr Setting kPgPasswordFile{
    .name = "pg-password-file",
    .value_name = "FILE",
    .help = "Holds the password that the PostgreSQL protocol asks for; or set VIEWKEEPER_PG_PASSWORD",
    .is_path = true};
constexpr Setting kTlsCertFile{.name = "tls-cert-file",
                               .value_name = "FILE",
                               .help = "Holds the certificate chain for TLS, as PEM; or set VIEWKEEPER_TLS_CERT",
                               .is_path = true};
constexpr Setting kTlsKeyFile{.name = "tls-key-file",
                              .value_name = "FILE",
                              .help = "Holds the certificate's key, as PEM; or set VIEWKEEPER_TLS_KEY",
                              .is_path = true};

constexpr size_t kTokenBytesMin = 16;
constexpr size_t kTokenBytesMax = 4096;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string VariableOf(const Setting& file) {
  const std::string name = file.VariableName();
  return name.substr(0, name.rfind('_'));
}

[[noreturn]] void Refuse(const Settings& settings, const Setting& file, Error error) {
  settings.Refuse(file, settings.IsGiven(file) ? std::move(error) : std::move(error).At(VariableOf(file)));
}

TlsContext ReadTls(const Settings& settings) {
  const std::optional<Secret> chain = ReadSecret(settings, kTlsCertFile);
  const std::optional<Secret> key = ReadSecret(settings, kTlsKeyFile);
  if (!chain && !key) return nullptr;
  if (!chain || !key) {
    const Setting& missing = chain ? kTlsKeyFile : kTlsCertFile;
    Throw(MakeError(kUsageError, "TLS needs both a certificate and its key")
              .WithHint(fmt::format("pass --{} FILE, or set {}", missing.name, VariableOf(missing))));
  }
  return OrUsageError(MakeTlsContext(chain->Reveal(), *key));
}

}  // namespace

std::optional<Secret> ReadSecret(const Settings& settings, const Setting& file) {
  const char* variable = std::getenv(VariableOf(file).c_str());
  std::string text = variable == nullptr ? "" : variable;
  if (settings.IsGiven(file)) {
    Result<std::string> content = ReadTextFile(settings.Text(file));
    // The path is not shown, since it may be the secret itself, given by mistake.
    if (!content.ok()) {
      Refuse(settings, file,
             MakeError(kUsageError, "the file cannot be read")
                 .WithHint(fmt::format("give a readable file's path, or set {} instead", VariableOf(file))));
    }
    text = std::move(*content);
  } else if (text.empty()) {
    return std::nullopt;
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  text.erase(text.find_last_not_of("\r\n") + 1);
  if (text.empty()) Refuse(settings, file, MakeError(kUsageError, "the secret is empty"));
  return Secret(std::move(text));
}

const Setting& TokenSetting() { return kTokenFile; }

std::optional<Secret> TokenOf(const Settings& settings) {
  std::optional<Secret> token = ReadSecret(settings, kTokenFile);
  if (token && (token->Reveal().size() < kTokenBytesMin || token->Reveal().size() > kTokenBytesMax ||
                !std::ranges::all_of(token->Reveal(), absl::ascii_isgraph))) {
    Refuse(
        settings, kTokenFile,
        MakeError(kUsageError, "a token has {} to {} ASCII characters, and no spaces", kTokenBytesMin, kTokenBytesMax)
            .WithHint("make one with `openssl rand -hex 32`"));
  }
  return token;
}

SettingList AccessSettings() { return {&kTokenFile, &kPgUser, &kPgPasswordFile, &kTlsCertFile, &kTlsKeyFile}; }

Access AccessOf(const Settings& settings) {
  return {.token = TokenOf(settings),
          .user = settings.Text(kPgUser),
          .password = ReadSecret(settings, kPgPasswordFile),
          .tls = ReadTls(settings)};
}

}  // namespace viewkeeper
