#include "service/http/backup_route.h"

#include "service/metrics/log.h"
#include "views/backup/backup_writer.h"

namespace viewkeeper {
namespace {

class BackupStream final : public BodyStream {
 public:
  BackupStream(const ApiCall& call, StoreKind kind)
      : slot_(call.site.allowances.backups), writer_(call.Read(), kind), deadline_(call.request.arrived + kBackupTime) {
    if (slot_.GrowTo(1)) return;
    throw HttpFailure{503, MakeError(sqlstate::kOutOfResources, "{} backups are under way already", kBackupsMax)
                               .WithHint("try again shortly, or ask another replica")};
  }

  State Pull(std::string& piece) override {
    const Status made = std::chrono::steady_clock::now() < deadline_
                            ? writer_.Next(piece)
                            : MakeError(sqlstate::kLimitExceeded, "it took over {} hours", kBackupTime.count());
    if (made.ok()) return writer_.is_done() ? State::kDone : State::kMore;
    Log(LogLevel::kError, "a backup was cut short: {}", made.error().ToString());
    return State::kBroken;
  }

 private:
  Allowance::Lease slot_;
  BackupWriter writer_;
  const std::chrono::steady_clock::time_point deadline_;
};

}  // namespace

HttpResponse Backup(const ApiCall& call) {
  if (!call.site.backup_kind) {
    throw HttpFailure{403, MakeError(sqlstate::kNoPrivilege, "this replica gives no backups")
                               .WithHint("ask another, or start this one with --serve-backups")};
  }
  if (!call.target.parameters.empty()) Throw(sqlstate::kBadParameter, "a backup takes no parameters");
  return {.content_type = "application/octet-stream",
          .stream = std::make_unique<BackupStream>(call, *call.site.backup_kind)};
}

}  // namespace viewkeeper
