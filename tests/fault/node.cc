#include "tests/fault/node.h"

#include <unistd.h>

#include <filesystem>
#include <thread>

#include "tests/fault/verify.h"
#include "views/base/check.h"
#include "views/base/crash_point.h"

namespace viewkeeper::fault {
namespace {

namespace fs = std::filesystem;

constexpr std::array<size_t, 3> kBudgets = {64 << 10, 256 << 10, 4 << 20};
constexpr int kRebuildCallsPerStep = 12;

thread_local Node* open_node = nullptr;
std::string fatal_point;
std::atomic<int64_t> passes_left = 0;

void Replace(const std::string& folder, const std::string& original) {
  fs::remove_all(folder);
  fs::copy(original, folder, fs::copy_options::recursive);
}

}  // namespace

Site::Site(StoreKind kind, uint64_t seed, size_t step_count)
    : kind(kind),
      history(seed, step_count),
      budget{kBudgets[seed % kBudgets.size()]},
      root_(fs::canonical(fs::temp_directory_path()) / "viewkeeper-fault-XXXXXX") {
  CHECK(mkdtemp(root_.data()) != nullptr, "cannot make {}", root_);
  fs::create_directory(PathOf(""));
  SharedPromises() = {};
}

Site::~Site() { fs::remove_all(root_); }

void Site::Save() {
  Replace(root_ + "/saved", root_ + "/now");
  saved_ = SharedPromises();
}

void Site::GoBack() {
  Replace(root_ + "/now", root_ + "/saved");
  SharedPromises() = saved_;
}

Node::Node(const Site& site, const Schema& schema) : site_(site) {
  static uint64_t openings = 0;
  EngineOptions options{.budget = site.budget};
  options.feed.seed = static_cast<uint64_t>(getpid()) << 8 | ++openings;
  engine_ = Engine::Open(schema, OpenStore(site.kind, site.data(), site.budget).OrThrow(), options).OrThrow();
  step_ = FindStep(site.history, *engine_->status());
  open_node = this;
}

Node::~Node() { open_node = nullptr; }

void Node::Verify() {
  ViewReader reader = engine_->Read().OrThrow();
  const size_t served = FindStep(site_.history, reader.ReadStatus().OrThrow());
  SharedPromises().step = served;
  VerifyViews(reader, site_.history.steps[served].views);
  VerifyFeed(std::move(reader));
  FollowFeed();
}

void Node::FollowFeed() { Follow(engine_->Read().OrThrow()); }

void Node::RunTo(size_t last_step) {
  Decoder decoder(engine_->schema().tables());
  while (step_ < std::min(last_step, site_.last_step())) {
    const Step& step = site_.history.steps[step_ + 1];
    ChangeBatch batch(engine_->schema().tables());
    for (const auto& [event, partition, offset] : step.deliveries) {
      const std::string json = event.Json();
      decoder.Decode(RecordOf(event, json, partition, offset), batch).OrThrow();
      batch.SetProgress({"shop", partition, offset + 1});
    }
    engine_->Apply(batch).OrThrow();
    if (step.settles) engine_->Settle().OrThrow();
    for (int i = 0; i < kRebuildCallsPerStep && engine_->AwaitsRebuilding(); ++i) engine_->RebuildSome().OrThrow();
    engine_->Commit().OrThrow();
    SharedPromises().step = ++step_;
    FollowFeed();
    if (step.scrubs) engine_->Scrub(/*wait=*/true).OrThrow();
  }
}

void Node::WatchCrashPoints() {
  crash_point_hook = [](std::string_view name) {
    Count(name);
    if (open_node != nullptr) StorageErrorOf([] { open_node->FollowFeed(); });
    if (name == fatal_point && --passes_left == 0) KillThisProcess();
  };
}

void Node::KillAt(std::string name, int64_t time) {
  fatal_point = std::move(name);
  passes_left = time;
}

void VerifyFolder(const Site& site) {
  Result<std::unique_ptr<StoreReader>> store = OpenStoreForReading(site.data());
  Result<ViewReader> reader = store.ok() ? ViewReader::Open(std::move(*store)) : store.error();
  if (!reader.ok() && SharedPromises().step == 0) return;  // It was being made.
  ViewReader views = std::move(reader).OrThrow();
  const Step& step = site.history.steps[FindStep(site.history, views.ReadStatus().OrThrow())];
  VerifyViews(views, step.views);
  if (site.kind == StoreKind::kSqlite) VerifyMirror(site.data(), views.views(), step.views);
  VerifyFeed(std::move(views));
}

std::optional<Error> StorageErrorOf(absl::FunctionRef<void()> body) {
  const Status status = Catch(body);
  if (status.ok()) return std::nullopt;
  if (status.error().sqlstate != sqlstate::kIo && status.error().sqlstate != sqlstate::kCorruption) status.OrThrow();
  return status.error();
}

void KillBeforeCommit(const Site& site, size_t step) {
  const Ending ending = InChild([&] {
    Node node(site);
    node.RunTo(step - 1);
    Node::KillAt("commit.begun", 1);
    node.RunTo(step);
  });
  if (ending != Ending::kKilled) Fail("step {} was not committed", step);
}

}  // namespace viewkeeper::fault
