#include <unistd.h>

#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/files.h"
#include "service/cli/report.h"
#include "service/metrics/log.h"
#include "views/backup/backup_writer.h"

namespace viewkeeper {
namespace {

uint64_t PrintBackup(BackupWriter& writer) {
  uint64_t bytes = 0;
  for (std::string piece; !writer.is_done(); piece.clear()) {
    writer.Next(piece).OrThrow();
    if (!Print(piece)) Throw(sqlstate::kIo, "the output was closed before the backup's end");
    bytes += piece.size();
  }
  return bytes;
}

void Backup(const Invocation& invocation) {
  const std::string& target = invocation.arguments.front();
  if (target == "-" && isatty(STDOUT_FILENO) != 0)
    Throw(MakeError(kUsageError, "a backup is not text").WithHint("send the output to a file or a pipe"));
  const std::string folder = invocation.settings.Text(setting::kData);
  ViewReader reader = ViewReader::Open(OpenStoreForReading(folder).OrThrow()).OrThrow();
  WarnIfIncomplete(reader.ReadStatus().OrThrow());
  BackupWriter writer(std::move(reader), FindStore(folder).OrThrow().value_or(StoreKind::kRocksDb));
  const uint64_t bytes = target == "-" ? PrintBackup(writer) : WriteBackupFolder(writer, target).OrThrow();
  Log(LogLevel::kInfo, "backed up {}: {} bytes", folder, bytes);
}

}  // namespace

Command BackupCommand() {
  return {.name = "backup",
          .summary = "Copy the last commit of a data folder, which may be in use, to a folder or a stream",
          .examples =
              "  viewkeeper backup --data data /backups/monday\n"
              "  viewkeeper backup --data data - | ssh other viewkeeper restore --data data -",
          .settings = {&setting::kData},
          .arguments = {"TARGET", "a folder that holds no backup yet; - is standard output", 1, 1},
          .run = Backup};
}

}  // namespace viewkeeper
