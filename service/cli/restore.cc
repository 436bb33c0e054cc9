#include "service/cli/restore.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "service/cli/access_settings.h"
#include "service/cli/commands.h"
#include "service/cli/report.h"
#include "service/fetch/http_get.h"
#include "service/metrics/log.h"
#include "views/backup/backup_format.h"
#include "views/backup/restorer.h"

namespace viewkeeper {
namespace {

constexpr Setting kRestoreFrom{
    .name = "restore-from",
    .value_name = "SOURCE,...",
    .help = "If the data folder is empty, start from the first of these peers' URLs or backups that works",
    .kind = Setting::Kind::kList};
constexpr Setting kPeerCaFile{
    .name = "peer-ca-file",
    .value_name = "FILE",
    .help = "Holds the certificates to trust for a peer's https URL, in place of the system's",
    .is_path = true};
constexpr Setting kServeBackups{.name = "serve-backups",
                                .help = "Give backups over HTTP, which show every stored column",
                                .kind = Setting::Kind::kSwitch};

constexpr std::string_view kBackupPath = "/v1/backup";
constexpr size_t kReadBytes = size_t{256} << 10;
constexpr std::chrono::seconds kPeerPatience{60};

std::string Shown(const std::string& source) {
  if (source == "-") return "standard input";
  return IsHttpUrl(source) ? ShownUrl(source) : source;
}

void ReadFile(std::string path, Restorer& restorer, const std::atomic<bool>& stop) {
  if (std::error_code unused; path != "-" && std::filesystem::is_directory(path, unused))
    path = std::filesystem::path(path) / kBackupFileName;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string piece(kReadBytes, '\0');
  while (file && !stop && std::feof(file.get()) == 0) {
    const size_t size = std::fread(piece.data(), 1, piece.size(), file.get());
    if (std::ferror(file.get()) != 0) break;
    restorer.Read({piece.data(), size});
  }
  if (file && std::ferror(file.get()) == 0) return;
  Throw(MakeError(sqlstate::kIo, "cannot read {}: {}", path, std::generic_category().message(errno))
            .WithHint("name the folder or the file of a backup that finished, or a peer's http or https URL"));
}

std::string_view HintFor(int status) {
  switch (status) {
    case 401:
      return "pass the peer's token with --token-file, or set VIEWKEEPER_TOKEN";
    case 403:
      return "the peer runs without --serve-backups, or listens on loopback and must be called 127.0.0.1 or localhost";
    case 503:
      return "the peer is busy; try again shortly, or name another";
    default:
      return "give a peer's URL, as in https://HOST:8080";
  }
}

void ReadUrl(std::string url, const Settings& settings, Restorer& restorer, const std::atomic<bool>& stop) {
  if (url.ends_with('/')) url.pop_back();
  if (url.find('/', url.find("//") + 2) == std::string::npos) url += kBackupPath;
  HttpGet request{.url = url, .ca_file = PeerCaFileOf(settings), .patience = kPeerPatience, .stop = &stop};
  // Any other path is a file on some server, which has no business with the replicas' token.
  if (const std::optional<Secret> token = TokenOf(settings); token && url.ends_with(kBackupPath))
    request.headers.push_back("Authorization: Bearer " + token->Reveal());
  const int status = Fetch(request, [&](std::string_view bytes) { restorer.Read(bytes); }).OrThrow().status;
  if (status == 200) return;
  Throw(MakeError(sqlstate::kIo, "the answer has status {}", status).WithHint(std::string(HintFor(status))));
}

Status RestoreFrom(const std::string& source, const Settings& settings, std::optional<StoreKind> kind,
                   const std::atomic<bool>& stop) {
  const std::string folder = settings.Text(setting::kData);
  Restorer restorer(folder, kind, BudgetOf(settings));
  const Result<StoreStatus> status = Catch([&] {
    IsHttpUrl(source) ? ReadUrl(source, settings, restorer, stop) : ReadFile(source, restorer, stop);
    return restorer.Finish();
  });
  if (!status.ok()) return Error(status.error()).At(Shown(source));
  int64_t rows = 0;
  for (const ViewStatus& view : status->views) rows += view.rows;
  Log(LogLevel::kInfo, "restored {} from {}: {} views, {} rows", folder, Shown(source), status->views.size(), rows);
  WarnIfIncomplete(*status);
  return {};
}

void Restore(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const std::atomic<bool> never = false;
  const auto kind = settings.IsGiven(setting::kStore) ? std::optional(StoreKindOf(settings)) : std::nullopt;
  RestoreFrom(invocation.arguments.front(), settings, kind, never).OrThrow();
}

}  // namespace

SettingList ReplicaSettings() { return {&kRestoreFrom, &kPeerCaFile, &kServeBackups}; }

std::vector<std::string> RestoreSourcesOf(const Settings& settings) { return settings.OptionalList(kRestoreFrom); }

std::string PeerCaFileOf(const Settings& settings) { return settings.OptionalText(kPeerCaFile); }

bool RestoreFromFirst(const std::vector<std::string>& sources, const Settings& settings,
                      const std::atomic<bool>& stop) {
  for (const std::string& source : sources) {
    Log(LogLevel::kInfo, "the data folder is empty: restoring from {}", Shown(source));
    const Status restored = RestoreFrom(source, settings, StoreKindOf(settings), stop);
    if (restored.ok() || stop) return restored.ok();
    LogText(LogLevel::kWarning, restored.error().ToString());
  }
  return false;
}

void RestoreIfEmpty(const Settings& settings, const std::atomic<bool>& stop) {
  const std::vector<std::string> sources = RestoreSourcesOf(settings);
  if (sources.empty() || FindStore(settings.Text(setting::kData)).OrThrow()) return;
  if (RestoreFromFirst(sources, settings, stop) || stop) return;
  Throw(MakeError(sqlstate::kIo, "no source in --restore-from gave a backup")
            .WithHint("start again when one can, or leave the setting out to read the topics from their start"));
}

std::optional<StoreKind> BackupKindOf(const Settings& settings) {
  return settings.Switch(kServeBackups) ? std::optional(StoreKindOf(settings)) : std::nullopt;
}

Command RestoreCommand() {
  return {.name = "restore",
          .summary = "Make a new data folder from a backup, or straight from a running replica",
          .examples =
              "  viewkeeper restore --data data /backups/monday\n"
              "  viewkeeper restore --data data --token-file token https://replica-1:8080",
          .settings = {&setting::kData, &setting::kStore, &setting::kMemory, &TokenSetting(), &kPeerCaFile},
          .arguments = {"SOURCE", "a backup's folder or file, a peer's URL, or - for standard input", 1, 1},
          .run = Restore};
}

}  // namespace viewkeeper
