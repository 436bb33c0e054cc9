#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "views/base/error.h"

// Each case runs in a child process, which may be killed. The parent opens no store on disk, and so has no threads
// that a fork would lose.
namespace viewkeeper::fault {

// What a follower of the feed has been given.
struct Published {
  using Id = std::array<char, 64>;

  Id first{};  // Empty until the feed has begun.
  Id last{};
  bool is_edited = false;  // The followed view is rebuilt for the edited schema, and then has a new feed.
  uint64_t hash = 0;       // Of the changes between the two.
};

// What the world has been told of one store. It outlives the child that writes it, wherever that is killed.
struct Promises {
  size_t step = 0;  // The latest that was acknowledged or served.
  std::array<Published, 2> versions;
  int current = 0;

  const Published& published() const { return versions[current]; }
  void Publish(const Published& next) {
    versions[1 - current] = next;
    std::atomic_ref(current).store(1 - current);
  }
};

Promises& SharedPromises();

// Counters that all children add to, from any thread.
void Count(std::string_view name, int64_t times = 1);
using Counts = std::map<std::string, int64_t>;
Counts TakeCounts();

// A finding of the tests, as against an error of the product, which has a SQLSTATE.
template <typename... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  Throw("", format, std::forward<Args>(args)...);
}

enum class Ending : uint8_t { kFinished, kKilled };

// Throws a Failure if `body` throws, hangs, or dies of anything but SIGKILL.
Ending InChild(absl::FunctionRef<void()> body);

[[noreturn]] void KillThisProcess();

}  // namespace viewkeeper::fault
