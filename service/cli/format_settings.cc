#include "service/cli/format_settings.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "service/cdc/schema_registry.h"
#include "service/cli/access_settings.h"
#include "service/cli/files.h"
#include "service/fetch/http_get.h"
#include "service/metrics/log.h"

namespace viewkeeper {

const Setting setting::kConnector{
    .name = "connector",
    .value_name = "FILE",
    .help = "A connector's own settings, as properties or JSON, for what its events do not declare; may be repeated",
    .kind = Setting::Kind::kList,
    .is_path = true};

namespace {

constexpr std::chrono::seconds kRegistryPatience{15};

constexpr Setting kRegistry{.name = "registry",
                            .value_name = "URL|DIR",
                            .help = "Avro schemas: a Confluent-compatible registry, or a folder of ID.avsc files",
                            .is_path = true};
constexpr Setting kUser{
    .name = "registry-user", .value_name = "NAME", .help = "For the registry's basic authentication"};
constexpr Setting kPasswordFile{.name = "registry-password-file",
                                .value_name = "FILE",
                                .help = "Holds that user's password; or set VIEWKEEPER_REGISTRY_PASSWORD",
                                .is_path = true};
constexpr Setting kCaFile{.name = "registry-ca-file",
                          .value_name = "FILE",
                          .help = "The authority that signed the registry's certificate, as PEM",
                          .is_path = true};
constexpr Setting kCertFile{.name = "registry-cert-file",
                            .value_name = "FILE",
                            .help = "A client certificate for the registry, as PEM",
                            .is_path = true};
constexpr Setting kKeyFile{
    .name = "registry-key-file", .value_name = "FILE", .help = "That certificate's key, as PEM", .is_path = true};

std::vector<ConnectorProfile> ConnectorsOf(const Settings& settings) {
  std::vector<ConnectorProfile> profiles;
  for (const std::string& path : settings.OptionalList(setting::kConnector)) {
    const ConnectorSettings connector = ReadConnectorFile(path);
    Result<ConnectorProfile> profile = Catch([&] { return ConnectorProfile::Of(connector); });
    if (!profile.ok()) Throw(Error(profile.error()).At(path));
    if (std::ranges::count(profiles, profile->name, &ConnectorProfile::name) > 0) {
      settings.Refuse(setting::kConnector,
                      MakeError(kUsageError, "two connectors have the topic.prefix {}", profile->name)
                          .WithHint("their events could not be told apart; name only one of them"));
    }
    profiles.push_back(std::move(*profile));
  }
  return profiles;
}

std::string ReadableFile(const Settings& settings, const Setting& setting) {
  std::string path = settings.OptionalText(setting);
  // The path is not shown, since it may be a key itself, given by mistake.
  if (!path.empty() && access(path.c_str(), R_OK) != 0) {
    settings.Refuse(setting, MakeError(kUsageError, "the file cannot be read").WithHint("give a PEM file's path"));
  }
  return path;
}

RegistryOptions RegistryOptionsOf(const Settings& settings, Monitor& monitor) {
  RegistryOptions options{.url = settings.Text(kRegistry),
                          .user = settings.OptionalText(kUser),
                          .ca_file = ReadableFile(settings, kCaFile),
                          .cert_file = ReadableFile(settings, kCertFile),
                          .key_file = ReadableFile(settings, kKeyFile),
                          .cache_folder = settings.Text(setting::kData) + "/avro-schemas"};
  if (const std::optional<Secret> password = ReadSecret(settings, kPasswordFile)) {
    if (options.user.empty())
      settings.Refuse(kUser, MakeError(kUsageError, "the registry's password needs --registry-user"));
    options.password = password->Reveal();
  }
  options.on_outage = [&monitor, is_waiting = false](const std::optional<Error>& cause) mutable {
    monitor.RegistryAwaited(cause);
    if (cause && !is_waiting) Log(LogLevel::kWarning, "applying waits, and reads go on: {}", cause->ToString());
    if (!cause) LogText(LogLevel::kInfo, "no longer waiting for the schema registry");
    is_waiting = cause.has_value();
  };
  return options;
}

}  // namespace

SettingList FormatSettings() {
  return {&setting::kConnector, &kRegistry, &kUser, &kPasswordFile, &kCaFile, &kCertFile, &kKeyFile};
}

DecodeOptions DecodeOptionsOf(const Settings& settings, Monitor& monitor, bool waits_for_ever) {
  DecodeOptions options{.connectors = ConnectorsOf(settings)};
  if (!settings.IsGiven(kRegistry)) return options;
  const std::string place = settings.Text(kRegistry);
  Result<std::unique_ptr<SchemaRegistry>> registry = [&] {
    if (!IsHttpUrl(place)) return OpenSchemaFolder(place);
    RegistryOptions client = RegistryOptionsOf(settings, monitor);
    if (!waits_for_ever) client.patience = kRegistryPatience;
    return ConnectToRegistry(std::move(client));
  }();
  if (!registry.ok()) settings.Refuse(kRegistry, registry.error());
  options.registry = std::move(*registry);
  return options;
}

ConnectorSettings ReadConnectorFile(const std::string& path) {
  const std::string text = ReadTextFile(path).OrThrow();
  Result<ConnectorSettings> connector = Catch([&] { return ConnectorSettings::Parse(text); });
  if (!connector.ok()) Throw(Error(connector.error()).At(path));
  return std::move(*connector);
}

}  // namespace viewkeeper
