#include "tests/fault/child.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <utility>

#include "views/base/check.h"

namespace viewkeeper::fault {
namespace {

constexpr unsigned kPatienceSeconds = 300;

struct Shared {
  struct Counter {
    std::array<char, 80> name;
    int64_t count;
  };

  Promises promises;
  std::array<char, 4000> failure;
  std::array<Counter, 200> counters;
  std::atomic<size_t> counters_used;
};

Shared* MapShared() {
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED, "cannot share memory with children");
  return new (memory) Shared();
}

Shared& shared = *MapShared();

template <size_t kBytes>
void SetText(std::array<char, kBytes>& target, std::string_view text) {
  target[text.copy(target.data(), kBytes - 1)] = '\0';
}

[[noreturn]] void ExitWith(std::string_view failure) {
  SetText(shared.failure, failure);
  _exit(1);
}

}  // namespace

Promises& SharedPromises() { return shared.promises; }

void Count(std::string_view name, int64_t times) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (size_t i = 0; i < shared.counters_used; ++i) {
    if (name != shared.counters[i].name.data()) continue;
    shared.counters[i].count += times;
    return;
  }
  Shared::Counter& counter = shared.counters.at(shared.counters_used);
  SetText(counter.name, name);
  counter.count = times;
  ++shared.counters_used;
}

Counts TakeCounts() {
  Counts counts;
  for (size_t i = shared.counters_used.exchange(0); i-- > 0;)
    counts[shared.counters[i].name.data()] = shared.counters[i].count;
  return counts;
}

Ending InChild(absl::FunctionRef<void()> body) {
  SetText(shared.failure, "");
  const pid_t child = fork();
  CHECK(child >= 0, "cannot fork");
  if (child == 0) {
    alarm(kPatienceSeconds);
    try {
      body();
    } catch (const Failure& failure) {
      ExitWith(failure.error().ToString());
    } catch (const std::exception& exception) {
      ExitWith(exception.what());
    }
    _exit(0);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child, "cannot wait for a child");
  if (shared.failure[0] != '\0') Fail("{}", shared.failure.data());
  if (status == 0) return Ending::kFinished;
  if (!WIFSIGNALED(status)) Fail("the child exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) != SIGKILL) Fail("the child ended with: {}", strsignal(WTERMSIG(status)));
  return Ending::kKilled;
}

void KillThisProcess() {
  kill(getpid(), SIGKILL);
  while (true) pause();
}

}  // namespace viewkeeper::fault
