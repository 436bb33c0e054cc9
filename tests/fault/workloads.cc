#include "tests/fault/workloads.h"

#include <algorithm>
#include <filesystem>

#include "tests/fault/disk.h"
#include "views/backup/backup_format.h"
#include "views/backup/backup_writer.h"
#include "views/backup/restorer.h"

namespace viewkeeper::fault {
namespace {

void ApplyAll(const Site& site) { Node(site).RunTo(site.last_step()); }

void ApplyHalf(const Site& site) {
  InChild([&] { Node(site).RunTo(site.last_step() / 2); });
}

// A history's first commit may be too small to be undone in several writes.
void KillBeforeLargestCommit(const Site& site) {
  const std::vector<Step>& steps = site.history.steps;
  const auto largest = std::ranges::max_element(steps, {}, [](const Step& step) { return step.deliveries.size(); });
  KillBeforeCommit(site, largest - steps.begin());
}

void ResumeApplying(const Site& site) {
  VerifyFolder(site);
  Node node(site);
  node.Verify();
  node.RunTo(site.last_step());
  node.Verify();
}

void ChangeViews(const Site& site) {
  Node node(site, site.history.edited_schema);
  node.Verify();
  node.RunTo(site.last_step());
  while (node.engine().AwaitsRebuilding()) {
    node.engine().RebuildSome().OrThrow();
    node.engine().Commit().OrThrow();
  }
  node.engine().Read().OrThrow().FindView(kAddedView).OrThrow();
  node.Verify();
}

void ResumeChangingViews(const Site& site) {
  VerifyFolder(site);
  ChangeViews(site);
  VerifyFolder(site);
}

std::string BackupFile(const Site& site) { return fmt::format("{}/{}", site.PathOf("backup"), kBackupFileName); }

void BackUp(const Site& site) {
  Node node(site);
  BackupWriter writer(node.engine().Read().OrThrow(), site.kind);
  WriteBackupFolder(writer, site.PathOf("backup")).OrThrow();
}

void Restore(const Site& site) {
  Restorer restorer(site.data(), std::nullopt, site.budget);
  restorer.Read(ReadFile(BackupFile(site)));
  restorer.Finish();
}

void ResumeBackingUp(const Site& site) {
  VerifyFolder(site);
  if (!std::filesystem::exists(BackupFile(site))) BackUp(site);
  std::filesystem::remove_all(site.data());
  Restore(site);
  ResumeApplying(site);
}

void LeaveOnlyABackup(const Site& site) {
  ApplyHalf(site);
  InChild([&] { BackUp(site); });
  std::filesystem::remove_all(site.data());
}

void ResumeRestoring(const Site& site) {
  if (!FindStore(site.data()).OrThrow()) {
    if (OpenStore(site.kind, site.data(), site.budget).ok()) Fail("half a restore is taken for an empty folder");
    Restore(site);
  }
  ResumeApplying(site);
}

constexpr Workload kWorkloads[] = {
    {"applying", [](const Site&) {}, ApplyAll, ResumeApplying},
    {"recovering", [](const Site& site) { KillBeforeCommit(site, 1); }, ApplyAll, ResumeApplying},
    {"recovering from a large commit", KillBeforeLargestCommit, ApplyAll, ResumeApplying},
    {"changing views", ApplyHalf, ChangeViews, ResumeChangingViews},
    {"backing up", ApplyHalf, BackUp, ResumeBackingUp},
    {"restoring", LeaveOnlyABackup, Restore, ResumeRestoring},
};

}  // namespace

std::span<const Workload> Workloads() { return kWorkloads; }

}  // namespace viewkeeper::fault
