#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

#include "service/cli/settings.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// Opens the store under `schema`. If that is an error or is refused, and the folder holds views, it opens those and
// records why. Throws a Failure.
std::unique_ptr<Engine> OpenEngineOrKeepViews(const Settings& settings, const Result<Schema>& schema,
                                              const std::string& shard_label = {});

// Takes an engine through changes of its schema, and logs how they go. Writer thread only.
class SchemaKeeper {
 public:
  // `reload` reads the schema files again, on SIGHUP, and may throw a Failure.
  explicit SchemaKeeper(Engine& engine, std::function<Schema()> reload = {});

  // Rebuilds for a short while, and says whether that left something to commit.
  Result<bool> Tend();

  // These commit, and return early once `stop` is set. Both throw a Failure.
  void Finish(const std::atomic<bool>& stop);
  // Does only what must come before any applying.
  void Prepare(const std::atomic<bool>& stop);

 private:
  using Clock = std::chrono::steady_clock;

  void Reload();
  Status RebuildFor(Clock::duration time);
  void RebuildWhile(absl::FunctionRef<bool()> goes_on);
  void Report();

  Engine& engine_;
  const std::function<Schema()> reload_;
  int64_t version_;
  bool is_building_ = false;
  Clock::time_point began_;
  Clock::time_point reported_;
};

// From now on SIGHUP does not end the process, but has the next SchemaKeeper::Tend() reload the files.
void CatchReloadSignal();
// Whether that signal has come since the last call.
bool TakeReloadRequest();

}  // namespace viewkeeper
