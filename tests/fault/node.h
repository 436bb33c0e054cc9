#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <string>

#include "tests/fault/child.h"
#include "tests/fault/history.h"

namespace viewkeeper::fault {

// A scratch folder, and the history that the store in it follows. Making one forgets the promises of the one before.
class Site {
 public:
  // The seed also chooses the memory budget, from one at which each commit takes many pieces to one at which none does.
  Site(StoreKind kind, uint64_t seed, size_t step_count);
  Site(const Site&) = delete;
  ~Site();

  // Keep the folder and its promises as they are, and go back to that.
  void Save();
  void GoBack();

  std::string PathOf(std::string_view name) const { return fmt::format("{}/now/{}", root_, name); }
  std::string data() const { return PathOf("data"); }
  size_t last_step() const { return history.steps.size() - 1; }

  const StoreKind kind;
  const History history;
  const MemoryBudget budget;

 private:
  std::string root_;
  Promises saved_;
};

// An engine on a site's store, with a follower of its feed, who reads after each commit and at each crash point.
// Only for a child, one at a time. Every fault is thrown.
class Node {
 public:
  explicit Node(const Site& site) : Node(site, site.history.schema) {}
  Node(const Site& site, const Schema& schema);
  ~Node();

  // Requires that what it serves is the model at its own offsets, and keeps all promises. Both are promises too.
  void Verify();
  void RunTo(size_t last_step);

  size_t step() const { return step_; }
  Engine& engine() { return *engine_; }

  // Counts each crash point that is passed, and kills the process on passing `name` for the given time, from 1.
  static void WatchCrashPoints();
  static void KillAt(std::string name, int64_t time);

 private:
  void FollowFeed();

  const Site& site_;
  std::unique_ptr<Engine> engine_;
  size_t step_ = 0;
};

// The same check, by a reader that recovers nothing. On SQLite, also by another program, of the views' own tables.
void VerifyFolder(const Site& site);

// The error with which the product reports a fault of its storage, if `body` throws one. Others go on up.
std::optional<Error> StorageErrorOf(absl::FunctionRef<void()> body);

// Leaves the site's store as a kill does, just before `step` is committed.
void KillBeforeCommit(const Site& site, size_t step);

}  // namespace viewkeeper::fault
